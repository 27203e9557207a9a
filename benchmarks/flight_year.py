"""The year of real flights through each interface: the command line, a backfill in the UI, and the status page.

python benchmarks/flight_year.py
"""

import json
import sys
import time
import urllib.request
from typing import Any

from measuring import ScratchProject, require_published, scratch, show, timed, timed_process
from support.flights import flight_days, flights_feed
from support.processes import dev_server, eventually, free_port

# What the UI sends when a person launches a backfill, and what it then polls.
LAUNCH = """mutation {
    launchPartitionBackfill(backfillParams: {assetSelection: [{path: ["flights"]}], allPartitions: true})
    { ... on LaunchBackfillSuccess { backfillId } } }"""
RUNS = "{ runsOrError { ... on Runs { results { startTime endTime } } } }"


def ask(url: str, query: str) -> Any:
    body = json.dumps({"query": query}).encode()
    with urllib.request.urlopen(
        urllib.request.Request(f"{url}/graphql", body, {"Content-Type": "application/json"})
    ) as reply:
        return json.load(reply)["data"]


def command_line(project: ScratchProject) -> None:
    show("first run", timed(project, "run"))
    require_published(project, "flights", 359)
    show("held days", ", ".join(day for day, state in project.states("flights").items() if state == "held"))
    show('python -c "import dagster"', timed_process([sys.executable, "-c", "import dagster"], project.root, 9))
    for arguments in (["--help"], ["status"], ["query", "SELECT count(*) FROM flights"], ["run"]):
        show(" ".join(arguments), timed(project, *arguments, repeats=9))


def interfaces(project: ScratchProject) -> None:
    port = free_port()
    with dev_server(project, "--status-port", port) as url:
        eventually(lambda: "flights" in str(ask(url, "{ assetNodes { assetKey { path } } }")))
        start = time.time()
        assert ask(url, LAUNCH)["launchPartitionBackfill"]["backfillId"]
        (run,) = eventually(lambda: [run for run in ask(url, RUNS)["runsOrError"]["results"] if run["endTime"]])
        show("backfill in the UI: until its run starts", run["startTime"] - start)
        show("backfill in the UI: its run", run["endTime"] - run["startTime"])
        start = time.time()
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/") as page:
            assert b"flights" in page.read()
        show("status page", time.time() - start)
    require_published(project, "flights", 359)


if __name__ == "__main__":
    files = flight_days()
    for measure in (command_line, interfaces):
        with scratch() as project:
            project.declare(feeds={"flights": flights_feed()}, arrivals=False)
            for day, content in files.items():
                project.deliver(day, content, feed="flights")
            time.sleep(2)  # until the files' times can be trusted
            measure(project)
