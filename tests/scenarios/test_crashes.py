import subprocess
import sys

from support.projects import REPOSITORY


def test_kills_at_random_moments_lose_nothing_and_one_run_recovers():
    command = [sys.executable, "-m", "support.crashes", "8"]

    done = subprocess.run(command, cwd=REPOSITORY / "tests", capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert all(phase in done.stdout for phase in ("loading", "releasing", "clean-up"))
