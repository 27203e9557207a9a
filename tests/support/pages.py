"""Run a page of the manual as it is written."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def follow(name, own):
    """Run the `bash` blocks, with each text in `own` replaced. They must print each line of the `text` blocks."""
    page = re.sub("|".join(own), lambda match: own[match[0]], (ROOT / "docs" / name).read_text())
    commands, shown = ("".join(re.findall(f"```{kind}\n(.*?)```", page, re.DOTALL)) for kind in ("bash", "text"))
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-c", commands], cwd=ROOT, env=os.environ | path, capture_output=True, text=True)
    printed = " ".join(done.stdout.split())
    unseen = [line for line in shown.splitlines() if " ".join(line.split()) not in printed]
    assert (unseen, done.returncode, done.stderr) == ([], 0, ""), done.stdout + done.stderr
