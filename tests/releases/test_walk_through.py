import os
import re
import subprocess
import sys
from pathlib import Path

from support.processes import free_port

ROOT = Path(__file__).parents[2]


def test_the_lost_reply_page_runs_as_it_is_written_and_prints_what_it_shows(server_port, tmp_path):
    page = (ROOT / "docs/lost-reply.md").read_text()
    own = {"5050": str(server_port), "5051": str(free_port()), "/tmp/lost_reply": str(tmp_path / "project")}
    page = re.sub("|".join(own), lambda match: own[match[0]], page)
    commands, shown = ("".join(re.findall(f"```{kind}\n(.*?)```", page, re.DOTALL)) for kind in ("bash", "text"))
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-c", commands], cwd=ROOT, env=os.environ | path, capture_output=True, text=True)
    printed = " ".join(done.stdout.split())
    assert [line for line in shown.splitlines() if " ".join(line.split()) not in printed] == [], (
        done.stdout + done.stderr
    )
    assert (done.returncode, done.stderr) == (0, "")
