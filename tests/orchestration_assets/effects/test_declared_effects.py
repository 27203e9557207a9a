from support.projects import DAY, daily_feed

DESK = """
from pathlib import Path

def ticket(effect):
    return Path("tickets") / effect.identity

def open_ticket(effect, orders, partition):
    Path("tickets").mkdir(exist_ok=True)
    with ticket(effect).open("a") as file:
        print(partition, len(orders), file=file)
    if Path("down").exists():
        raise TimeoutError("no reply")

def find_ticket(effect):
    if Path("down").exists():
        raise ConnectionError
    return ticket(effect).exists()

def close_ticket(effect):
    ticket(effect).unlink()
"""


def declare(project, **settings):
    project.write("desk.py", DESK)
    effect = {"apply": "desk.py:open_ticket", "inputs": ["orders"], "retry": {"backoff": "0"}, **settings}
    project.declare(feeds={"orders": daily_feed(end=DAY)}, effects={"ticket": effect})
    project.deliver(DAY, 3)


def tickets(project):
    return sorted(line for file in project.root.glob("tickets/*") for line in file.read_text().splitlines())


def test_an_effect_that_can_neither_be_observed_nor_says_how_often_it_is_sent_is_refused(project):
    declare(project)
    called = project.call("check")
    assert (called.status, "at_most_once" in called.text) == (2, True)


def test_an_unknown_outcome_is_settled_by_the_reconciler_and_the_effect_can_be_compensated(project, build):
    declare(project, observe="desk.py:find_ticket", compensate="desk.py:close_ticket")
    down = project.write("down", "")
    assert (build()["ticket"], tickets(project)) == ({"failed": 1}, [f"{DAY} 3"])
    assert "desk.py line 12: TimeoutError" in project.reasons("ticket", DAY)
    down.unlink()
    assert [finding["kind"] for finding in project.json("reconcile")] == ["effect_settled"]
    project.write("desk.py", f"{DESK}\n# An edit repeats nothing.\n")
    assert (build()["ticket"], tickets(project)) == ({"reused": 1}, [f"{DAY} 3"])
    assert project.call("effects", "compensate", 1, "--reason", "opened in error").status == 0
    build()
    assert ([effect["state"] for effect in project.json("effects", "list")], tickets(project)) == (
        ["compensated", "applied"],
        [],
    )


def test_an_effect_that_is_sent_at_most_once_waits_for_a_persons_word_and_follows_only_published_data(project, build):
    declare(project, delivery="at_most_once")
    down = project.write("down", "")
    for _ in range(2):
        assert (build()["ticket"], tickets(project)) == ({"failed": 1}, [f"{DAY} 3"])
    down.unlink()
    assert ([f["kind"] for f in project.json("reconcile")], project.call("reconcile").status) == (["unknown_effect"], 1)
    assert project.call("effects", "settle", 1, "--reason", "neither said").status == 2
    assert project.call("effects", "settle", 1, "--applied", "--reason", "it is there").status == 0
    assert (build()["ticket"], project.call("reconcile").status) == ({"reused": 1}, 0)
    project.deliver(DAY, "id,n\na,oops\n")
    assert (build()["orders"], tickets(project)) == ({"held": 1}, [f"{DAY} 3"])
    project.deliver(DAY, 4)
    assert (build()["ticket"], tickets(project)) == ({}, [f"{DAY} 3"])
    assert project.call("approve", "ticket", DAY).status == 0
    assert (build()["ticket"], tickets(project)) == ({"built": 1}, [f"{DAY} 3", f"{DAY} 4"])
