import shlex
import subprocess

import pytest
from support.projects import COMMAND, DAY, daily_feed
from support.watching import running_watchdog, watch

BROKEN, MENDED = "[scratch] the project file cannot be used", "[scratch] recovered: the project file can be used again"
RUN, ONCE = ("run",), ("watchdog", "--once")


def declare(project, channels, **feed):
    project.declare(alerts=channels, feeds={"orders": daily_feed(end=DAY, **feed)})


def load(project, channels, content=5, **feed):
    declare(project, channels, **feed)
    project.deliver(DAY, content)
    project.build()


@pytest.mark.parametrize(("first", "second"), [(RUN, ONCE), (ONCE, RUN), (("reconcile",), RUN)])
def test_a_typo_is_one_alert_however_often_cron_calls_and_then_a_recovery(project, receiver, first, second):
    load(project, [receiver.url])
    assert project.call(*first).status == 0
    declare(project, [receiver.url], evry="day")
    assert [project.call(*words).status for words in (first, second, first)] == [2, 2, 2]
    assert "`evry` is not a setting" in receiver.messages()[0]["message"]
    declare(project, [receiver.url])
    assert project.call(*second).status == 0
    assert receiver.titles() == [BROKEN, MENDED]


def test_a_watchdog_starts_with_a_broken_file_and_still_watches_the_data(project, receiver):
    load(project, [receiver.url])
    watch(project)
    project.deliver(DAY, "id,n\na,many\n")
    project.build()
    project.write("fullcount.yaml", "name: [")
    with running_watchdog(project):
        (message,) = receiver.messages()
    assert f"orders {DAY} held" in message["message"]
    assert "the project file cannot be used" in message["message"]


def test_no_secret_reaches_the_ledger_or_the_alert_and_the_copy_is_private(project, receiver, monkeypatch):
    monkeypatch.setenv("HOOK", "t0ps3cret")
    load(project, [f"{receiver.url}/${{HOOK}}", f"{receiver.url}/l1teral"])
    watch(project)
    declare(project, [{f"{receiver.url}/l1teral": None}])
    assert project.call(*ONCE).status == 2
    assert receiver.titles("/t0ps3cret") == receiver.titles("/l1teral") == [BROKEN]
    stored = {file: file.read_bytes() for file in (project.root / ".fullcount").rglob("*") if file.is_file()}
    assert not any(b"t0ps3cret" in content for content in stored.values())
    (copy,) = (file for file, content in stored.items() if b"l1teral" in content)
    assert (copy.name, copy.stat().st_mode & 0o777) == ("last-good.yaml", 0o600)


def test_a_wrong_call_and_a_channel_that_was_taken_out_get_no_alert(project, receiver):
    load(project, [receiver.url])
    watch(project)
    assert project.call("run", "odrers").status == 2
    declare(project, [])
    project.call(*RUN)
    declare(project, [], evry="day")
    assert (project.call(*RUN).status, receiver.messages()) == (2, [])


def test_a_variable_that_only_the_run_lacks_is_not_taken_for_mended_by_the_watchdog(project, receiver, monkeypatch):
    load(project, [receiver.url])
    declare(project, [receiver.url], files="${INBOX}/orders_{date:%Y-%m-%d}.*")
    for _ in range(2):
        monkeypatch.delenv("INBOX", raising=False)
        assert project.call(*RUN).status == 2
        monkeypatch.setenv("INBOX", "inbox")
        assert project.call(*ONCE).status == 1
    assert project.call(*RUN).status == 0
    alert, recovery = receiver.messages()
    assert ("${INBOX}" in alert["message"], recovery["type"]) == (True, "success")


@pytest.mark.parametrize(("url", "hint"), [("${PAGER_URL}", "PAGER_URL"), ("slak://t0ps3cret", "cannot use the URL")])
def test_a_bad_channel_stops_no_load_and_the_other_is_told_once(project, receiver, url, hint):
    declare(project, [receiver.url, url])
    project.deliver(DAY, 5)
    calls = [project.call(*words) for words in (RUN, ONCE, RUN)]
    assert ([called.status for called in calls], project.served("orders")) == ([1, 1, 1], {DAY: 5})
    (message,) = receiver.messages()
    assert (message["title"], hint in message["message"]) == ("[scratch] alert channel 2 cannot be used", True)
    assert "t0ps3cret" not in "".join([message["message"], *(called.text for called in calls)])
    assert "Sent a test to channel 1" in project.call("alerts", "test").out


def test_the_alerts_of_a_bad_channel_go_to_another_and_also_wait_for_it(project, receiver, monkeypatch):
    channels = [{"url": receiver.url, "owners": "stock"}, {"url": "${SALES_URL}", "owners": "sales"}]
    load(project, channels, "id,n\na,many\n", owner="sales")
    watch(project)
    monkeypatch.setenv("SALES_URL", f"{receiver.url}/sales")
    watch(project)
    held = f"[scratch] orders {DAY} held"
    assert receiver.titles() == [f"{held}, and 1 more", "[scratch] recovered: each alert channel can be used again"]
    assert receiver.titles("/sales") == [held]


def test_an_edit_that_breaks_the_only_channel_is_told_through_the_one_that_last_worked(project, receiver):
    load(project, [receiver.url])
    watch(project)
    declare(project, [receiver.url.replace("json", "jsno")])
    assert not watch(project).can_alert
    declare(project, [receiver.url])
    assert watch(project).can_alert
    assert [message["type"] for message in receiver.messages()] == ["failure", "success"]


def test_on_a_full_disk_a_run_alerts_once_and_gc_makes_room(project, receiver, tmp_path_factory):
    disk = tmp_path_factory.mktemp("disk")
    private, mount = ["unshare", "-Urm", "sh", "-c"], f"mount -t tmpfs -o size=24m small {disk}"
    if subprocess.run(["sh", "-c", shlex.join([*private, mount])], capture_output=True).returncode:
        pytest.skip("A small disk cannot be mounted here.")
    project.declare(alerts=[receiver.url], retention="0", feeds={"orders": daily_feed(end=DAY)})
    project.deliver(DAY, 5)
    project.build()
    unused = project.write(f".fullcount/store/{'0' * 64}.parquet", bytes(8 << 20))
    fullcount = shlex.join(COMMAND)
    script = f"""{mount} && cp -a {project.root}/. {disk} && cd {disk} || exit
        touch -d yesterday {unused.relative_to(project.root)}
        cat /dev/zero > filler
        for command in run "watchdog --once" gc "watchdog --once"; do {fullcount} $command; echo "status $?"; done"""
    done = subprocess.run([*private, script], capture_output=True, text=True)
    statuses = [line for line in done.stdout.splitlines() if line.startswith("status")]
    assert statuses == ["status 1", "status 1", "status 0", "status 0"], done.stdout + done.stderr
    assert "Removed 1 artifact" in done.stdout
    assert receiver.titles() == ["[scratch] the disk is full", "[scratch] recovered: the disk can be written again"]
