import os
import subprocess
import sys

import pytest
from support.projects import DAY, daily_feed

from fullcount.sources.folders import writers

WRITER = """
import sys
with open(sys.argv[1], "w") as file:
    print("id,n", "a,10", sep=chr(10), end="", file=file, flush=True)
    print(flush=True)
    input()
    file.write("00")
"""


@pytest.mark.parametrize("has_leases", [True, False])
def test_a_file_is_loaded_only_when_its_writer_has_closed_it(project, monkeypatch, has_leases):
    if not has_leases:
        monkeypatch.setattr(writers, "_is_free_of_writers", lambda _: False)
    project.declare(feeds={"orders": daily_feed()})
    command = [sys.executable, "-c", WRITER, project.deliver(DAY, "")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        called = project.call("run")
        assert (called.status, project.served("orders")) == (0, {})
        assert f"orders {DAY} waits: orders_{DAY}.csv is still open for writing" in called.out
        writer.communicate(b"\n")

    project.build()
    assert project.query("SELECT n FROM orders") == [(1000,)]


@pytest.mark.parametrize(("text", "served"), [("id,n\na,10", {}), ("id,n\na,10\n", {DAY: 1})])
def test_another_users_new_file_waits_if_it_ends_inside_a_line(project, monkeypatch, text, served):
    monkeypatch.setattr(writers, "_is_free_of_writers", lambda _: False)
    project.declare(feeds={"orders": daily_feed()})
    owner = project.deliver(DAY, text).stat().st_uid
    monkeypatch.setattr(os, "geteuid", lambda: owner + 1)

    project.build()

    assert project.served("orders") == served
