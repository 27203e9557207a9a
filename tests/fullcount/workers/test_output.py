from support.projects import daily_feed, days

NOISY = """\
import sys

def count(orders, partition):
    for number in range(50):
        print("line", number, end=" ")
        print("of", partition, file=sys.stderr)
    print("no end, and postgres://me:secret@host", end="")
    raise ValueError("too few")
"""


def test_lines_of_tasks_that_run_side_by_side_stay_whole_and_say_whose_they_are(project, capfd):
    project.write("steps.py", NOISY)
    counts = {"python": "steps.py:count", "inputs": ["orders"]}
    project.declare(feeds={"orders": daily_feed(end=days(4)[-1])}, datasets={"counts": counts}, workers=2)
    for day in days(4):
        project.deliver(day, 2)

    project.build()

    lines = {line for line in capfd.readouterr().err.splitlines() if "no end" not in line}
    assert lines == {f"[counts {day}] line {number} of {day}" for day in days(4) for number in range(50)}
    details = project.attempts("counts")[0].result.details
    assert details["output"].endswith(f"line 49 of {days(1)[0]}\nno end, and postgres://host")
    assert details["traceback"].splitlines()[1].endswith('steps.py", line 8, in count')
