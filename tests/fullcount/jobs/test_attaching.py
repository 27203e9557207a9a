import os
import signal
import time
import uuid
from concurrent.futures import Future

import pytest
from support.jobs import NO_ADDRESSES, QUOTA
from support.processes import eventually
from support.projects import DAY

from fullcount.jobs.command import CommandRunner
from fullcount.jobs.journal import jobs_where
from fullcount.site import open_site
from fullcount.workers.process import Try
from orchestration_assets.engine.build import open_build
from orchestration_assets.engine.steps import Request
from orchestration_assets.runtime.step import SENSOR


class InlinePool:
    """Runs tasks in the test's process, where a fault can be put between two of their steps."""

    def submit(self, call, timeout):
        future = Future()
        future.set_result(Try(time.time(), 0, value=call()))
        return future

    def close(self):
        pass


def records(jobs):
    with open_site(jobs.project.root) as site:
        return jobs_where(site.ledger)


def open_states(jobs):
    return [job["state"] for job in jobs.project.json("jobs")]


def leave_running(jobs):
    """End a run by its `timeout` with a new job open. A busy machine needs longer to get that far."""
    jobs.hold()
    jobs.project.build("orders")
    before, seconds = jobs.started, 0.5
    while jobs.started == before:
        assert seconds < 100
        jobs.declare(timeout=f"{seconds}s", retry={"attempts": 1})
        assert jobs.build() == {"failed": 1}
        seconds *= 2
    jobs.declare()


def test_after_a_crash_while_polling_the_next_run_attaches_to_the_same_job(jobs):
    jobs.hold()
    crashing = jobs.spawn_until_started()
    crashing.kill()
    crashing.communicate()
    (before,) = records(jobs)
    jobs.declare({"targets": ["elsewhere"]})

    with jobs.when(lambda: records(jobs)[0].run_id != before.run_id, jobs.release):
        assert jobs.build() == {"built": 1}

    assert jobs.started == ["a"]
    assert jobs.project.attempts("copy")[0].result.details["job_id"] == before.id


def test_a_command_whose_start_was_not_confirmed_is_found_and_not_started_again(command, monkeypatch):
    submit = CommandRunner.submit

    def lose_the_reply(runner):
        submit(runner)
        raise ConnectionResetError

    monkeypatch.setattr(CommandRunner, "submit", lose_the_reply)
    command.project.build("orders")

    with open_site(command.project.root) as site, open_build(site, Request(("copy",)), "run", InlinePool()) as build:
        build.run(["copy"])

    assert (command.started, command.project.served("copy")) == (["a"], {DAY: 3})


def test_a_timeout_leaves_the_job_running_and_the_fallback_goes_on_from_there(command):
    command.script(NO_ADDRESSES)
    leave_running(command)
    assert open_states(command) == ["unfinished"]
    assert command.project.attempts("copy")[-1].result.details["job_status"] == "unfinished"
    command.release()

    assert command.build() == {"built": 1}
    assert (command.started, open_states(command)) == (["a", "b"], [])


def test_output_that_was_never_published_is_audited_without_a_second_job(command):
    command.project.build("orders")
    with open_site(command.project.root) as site, open_build(site, Request(("copy",)), "run", InlinePool()) as build:
        build._start("copy", build.timeline)  # computes, and publishes nothing
    assert (command.started, command.project.attempts("copy")) == (["a"], [])

    assert command.build() == {"built": 1}
    assert command.started == ["a"]


def test_two_runs_side_by_side_share_each_job(command):
    command.script(NO_ADDRESSES)
    command.hold()
    command.project.build("orders")
    other = []

    def second_run():
        with command.when(lambda: records(command)[0].run_id != first_run, command.release):
            other.append(command.build())

    first_run = str(uuid.uuid4())
    with (
        command.when(lambda: command.started, second_run),
        open_site(command.project.root) as site,
        open_build(site, Request(("copy",)), first_run, command.project.warm_pool) as build,
    ):
        build.run(["copy"])

    assert command.started == ["a", "b"]
    assert sorted([build.counts["copy"]["built"], other[0].get("built", 0)]) == [0, 1]
    assert [attempt.status for attempt in command.project.attempts("copy")] == ["published"]


def test_ctrl_c_cancels_the_job_and_the_next_run_starts_a_new_one(jobs):
    jobs.hold()
    run = jobs.spawn_until_started()

    run.send_signal(signal.SIGINT)

    assert "Traceback" not in run.communicate()[0]
    eventually(lambda: open_states(jobs) in ([], ["cancelled"]))
    if not jobs.mock:
        with pytest.raises(ProcessLookupError):
            os.kill(jobs.processes[0], 0)
    jobs.release()
    assert jobs.build() == {"built": 1}
    assert jobs.branches == [("a", None, "start afresh"), ("a", None, "audit its output")]


@pytest.mark.parametrize("is_between_jobs", [False, True])
def test_a_sensor_does_not_undo_a_cancellation(command, is_between_jobs):
    command.project.build("orders")
    command.declare({"retry": {"backoff": "1h"}})
    command.script(QUOTA) if is_between_jobs else command.hold()
    by_sensor = Request(("copy",), trigger=SENSOR, eager=False)
    with open_site(command.project.root) as site:
        with pytest.raises(KeyboardInterrupt), open_build(site, by_sensor, "terminated") as build:
            build._start("copy", build.timeline)
            eventually(lambda: command.branches if is_between_jobs else command.started)
            raise KeyboardInterrupt

        with open_build(site, by_sensor, "next", command.project.warm_pool) as build:
            build.run(["copy"])

    assert command.started == ["a"]
    assert "was cancelled. `fullcount run copy` starts a new one" in command.reasons


def test_a_job_that_is_cancelled_by_hand_fails_its_run_with_no_fallback(jobs):
    jobs.hold()

    with jobs.when(lambda: jobs.started, lambda: jobs.project.call("jobs", "--cancel", records(jobs)[0].id)):
        assert jobs.build() == {"failed": 1}

    assert (jobs.started, jobs.branches) == (["a"], [("a", "permanent", "fail")])
    assert "cancelled" in jobs.reasons


def test_a_job_for_inputs_that_have_been_replaced_is_cancelled(command):
    leave_running(command)
    command.project.deliver(DAY, 4)

    leave_running(command)

    eventually(lambda: open_states(command) in (["cancelled", "unfinished"], ["unfinished"]))


def test_a_command_that_vanished_with_its_host_is_a_failure_and_not_a_wait(command):
    leave_running(command)
    job, supervisor = command.processes
    os.kill(supervisor, signal.SIGKILL)
    assert open_states(command) == ["unfinished"]
    os.kill(job, signal.SIGKILL)

    assert command.build() == {"failed": 1}
    assert "ended without an exit status" in command.reasons
