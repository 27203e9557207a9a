"""A job that copies its input, or does what the test has scripted for its turn. Both runners use it."""

import json
import os
import shutil
import sys
import time
from pathlib import Path


def start(control, target, source, output, report):
    """Return a function that gives None while the job is held, then its error, or "" for success."""
    control = Path(control)
    with (control / "started").open("a") as file:
        file.write(f"{target}\n")
    turn = len((control / "started").read_text().splitlines()) - 1
    step = [*json.loads((control / "script").read_text())[turn:], {}][0]

    def work():
        if (control / "hold").exists():
            return None
        Path(output).mkdir(parents=True, exist_ok=True)
        shutil.copy(source, f"{output}/part-0.parquet")
        Path(output, "_SUCCESS").touch()
        Path(report).write_text(json.dumps(step.get("report", {"rows": 3})))
        return step.get("error", "")

    return work


if __name__ == "__main__":
    Path(sys.argv[1], "processes").write_text(f"{os.getpid()} {os.getppid()}")
    work = start(*sys.argv[1:])
    while (error := work()) is None:
        time.sleep(0.02)
    sys.exit(error or 0)
