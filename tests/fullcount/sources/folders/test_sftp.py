import json
import os
import threading

import paramiko
import pytest
from support.projects import daily_feed, days, rows_csv
from support.sftp import PASSWORD, start_sftp

pytestmark = pytest.mark.cluster
DAYS = days(3)


@pytest.fixture
def sftp(project, monkeypatch):
    monkeypatch.setenv("SFTP_PASSWORD", PASSWORD)
    with start_sftp() as server:
        files = f"{server.address}{project.root}/far/{{date:%Y}}/{{date}}_*.csv"
        project.declare(feeds={"orders": daily_feed(files=files), "near": daily_feed()})
        project.deliver(DAYS[-1], 1)
        yield server


def upload(project, day, content, name="a #1.csv"):
    file = project.write(f"far/2025/{day}_{name}", content)
    os.utime(file, (len(content), len(content)))  # long ago
    return file


def test_files_are_loaded_checked_corrected_and_archived_as_local_ones_are(project, sftp):
    files = [upload(project, day, rows_csv(4, day)) for day in DAYS]
    upload(project, DAYS[2], json.dumps({"rows": 5}), "a #1.csv.manifest.json")
    assert project.json("run")["orders"] == {"built": 2, "reused": 0, "held": 1, "failed": 0}

    files[0].unlink()
    upload(project, DAYS[2], rows_csv(5, "whole"))

    assert (project.call("run").status, project.served("orders")) == (0, dict(zip(DAYS, [4, 4, 5], strict=True)))
    assert not [file for file in project.root.rglob("*") if file.is_file() and PASSWORD.encode() in file.read_bytes()]


@pytest.mark.parametrize(
    ("fault", "why"), [("down", "cannot be listed"), ("key", "shows another key"), ("moved", "does not exist")]
)
def test_a_server_that_fails_stops_only_its_own_feed_and_never_looks_empty(project, sftp, fault, why):
    for day in DAYS:
        upload(project, day, rows_csv(4, day))
    assert project.call("run").status == 0
    project.deliver(DAYS[-1], 2)
    key, sftp.is_up = sftp.key, fault != "down"
    sftp.key = paramiko.ECDSAKey.generate() if fault == "key" else key
    folder = (project.root / "far").rename(project.root / ("elsewhere" if fault == "moved" else "far"))
    sftp.hang_up()

    called = project.call("run")

    assert (called.status, why in called.text, "Traceback" in called.text) == (1, True, False), called.text
    assert (project.served("near"), len(project.served("orders"))) == ({DAYS[-1]: 2}, 3)
    sftp.key, sftp.is_up = key, True
    folder.rename(project.root / "far")
    assert project.call("run").status == 0


def test_a_file_that_is_still_being_uploaded_waits(project, sftp):
    file, done = project.write(f"far/2025/{DAYS[-1]}_a.csv", "id,n\na,1"), threading.Event()

    def grow():
        while not done.wait(0.1):
            with file.open("a") as growing:
                growing.write("0\nb,1")

    threading.Thread(target=grow, daemon=True).start()
    called = project.call("run")
    done.set()

    assert ("is still being uploaded" in called.text, project.served("orders")) == (True, {})
