import logging
import re
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from unittest import mock

import pytest
from support.processes import eventually, free_port
from support.projects import DAY, daily_feed, days
from support.watching import watch

from fullcount.effects.journal import intend
from fullcount.effects.model import Driver, Intent, State
from fullcount.effects.protocol import carry_out, conclude
from fullcount.ledger.runs import begin_run
from fullcount.ledger.tables import attempts
from fullcount.monitoring.alerts.dispatch import send_alerts
from fullcount.project.effect import Delivery
from fullcount.site import open_site
from fullcount.workers.liveness import bury, dead_runs, present
from fullcount_cli.running import request_of
from orchestration_assets.engine.build import open_build

BAD = "id,n\na,many\n"
COPY = {"sql": "SELECT id, n FROM orders", "inputs": ["orders"]}


def declare(project, channels, feed=None, **sections):
    project.declare(alerts=channels, feeds={"orders": daily_feed(**{"end": DAY, **(feed or {})})}, **sections)


def hold(project, content=BAD):
    project.deliver(DAY, content)
    project.build()


def in_an_hour():
    return (datetime.now(UTC) + timedelta(hours=1)).isoformat()


def test_a_run_from_cron_sends_its_own_alert_once_and_then_its_recovery(project, receiver):
    declare(project, [receiver.url], {"owner": "team:sales"}, datasets={"copy": COPY})
    project.deliver(DAY, BAD)
    assert [project.call("run").status for _ in range(2)] == [1, 1]
    project.deliver(DAY, 5)
    assert project.call("run").status == 0

    alert, recovery = receiver.messages()
    assert (alert["title"], alert["type"]) == (f"[scratch] orders {DAY} held", "failure")
    for part in ("'many'", "Affects: orders, copy. For: team:sales.", "What to do: Correct", project.root.as_uri()):
        assert part in alert["message"]
    assert recovery["type"] == "success"
    assert re.search(r"Alert (\w+)", alert["message"])[1] in recovery["message"]


def test_a_backfill_with_200_held_days_sends_one_message_though_it_is_watched_meanwhile(project, receiver):
    keys = days(200, "2024-01-01")
    declare(project, [receiver.url])
    for day in keys:
        project.deliver(day, BAD)
    with open_site(project.root) as site:
        request = request_of(site.project, [], None, None, False)
        with open_build(site, request, "backfill", project.warm_pool) as build:
            for progress in build.advance("orders"):
                assert watch(project).conditions or not progress.recorded
            assert receiver.messages() == []
    watch(project)
    watch(project)
    (message,) = receiver.messages()
    assert message["title"] == "[scratch] 200 partitions of orders held"
    assert f"In all 200, from {keys[0]} to {keys[-1]}" in message["message"]


@pytest.mark.parametrize(("minutes_between", "messages"), [(20, 1), (40, 3)])
def test_a_long_run_sends_one_message_unless_it_falls_silent(project, receiver, minutes_between, messages):
    declare(project, [{"url": receiver.url, "severity": "error"}])
    with open_site(project.root) as site, mock.patch("time.time", return_value=time.time()) as clock:
        request = request_of(site.project, [], None, None, False)
        with open_build(site, request, "long", project.warm_pool):
            for day in days(3):
                project.deliver(day, BAD)
                project.build(first=day, last=day)
                with site.ledger.writing() as connection:
                    connection.execute(attempts.update().values(run_id="long"))
                clock.return_value += 60 * minutes_between
                send_alerts(site)
        send_alerts(site)
    assert len(receiver.messages()) == messages
    assert receiver.titles()[-1] == "[scratch] 3 partitions of orders held"


def test_another_run_does_not_put_off_the_request_for_an_approval(project, receiver):
    declare(project, [receiver.url], datasets={"copy": COPY | {"wait_for": {"approval": "anyone"}}})
    hold(project, 5)
    with open_site(project.root) as site, present(site, "other"):
        begin_run(site.ledger, "other", "schedule")
        send_alerts(site)
    assert receiver.titles() == [f"[scratch] approval is due for copy {DAY}"]


def test_another_bad_file_is_news_under_the_same_id_and_a_mended_one_is_not(project, receiver):
    declare(project, [receiver.url])
    project.deliver("2025-03-04", BAD)
    for content in (BAD, "id,n\na,few\n", 5):
        hold(project, content)
        watch(project)
    ids = [re.search(r"Alert (\w+)", message["message"])[1] for message in receiver.messages()]
    assert ids == [ids[0]] * 2


def test_a_receiver_that_is_down_gets_every_message_in_order_once_it_is_back(project, receiver):
    declare(project, [receiver.url])
    receiver.is_down = True
    hold(project)
    assert "has yet to take 1 message" in project.call("watchdog", "--once").err
    hold(project, 5)
    assert project.call("watchdog", "--once").status == 1
    assert "has yet to take 2 messages" in project.call("status").out
    receiver.is_down = False
    eventually(lambda: project.call("watchdog", "--once").status == 0)
    assert [message["type"] for message in receiver.messages()] == ["failure", "success"]


def test_a_dead_channel_does_not_hold_up_another(project, receiver, dead_url):
    declare(project, [dead_url, receiver.url])
    hold(project)
    assert "channel 1" in watch(project).undelivered[0]
    assert len(receiver.messages()) == 1


def test_senders_that_look_at_once_send_each_message_once(project, receiver):
    declare(project, [receiver.url])

    def look(number):
        with open_site(project.root) as site:
            return send_alerts(site) if number % 2 else watch(project)

    with ThreadPoolExecutor(6) as threads:
        for content in (BAD, 5):
            hold(project, content)
            list(threads.map(look, range(6)))
    assert [message["type"] for message in receiver.messages()] == ["failure", "success"]


def test_alerts_are_routed_by_owner_and_severity(project, receiver):
    channels = [
        {"url": f"{receiver.url}/sales", "owners": ["sales"]},
        {"url": f"{receiver.url}/stock", "owners": ["stock"]},
        {"url": f"{receiver.url}/pager", "severity": "critical"},
    ]
    stock = daily_feed("stock", owner="stock", end=DAY, fresh_by={"delay": "1h", "when_late": "block"})
    project.declare(alerts=channels, owner="sales", feeds={"orders": daily_feed(end=DAY), "stock": stock})
    hold(project)
    watch(project)
    assert receiver.titles("/sales") == [f"[scratch] orders {DAY} held"]
    assert receiver.titles("/stock") == receiver.titles("/pager") == [f"[scratch] stock {DAY} late"]


def test_an_alert_that_no_channel_would_get_goes_to_all(project, receiver):
    pager = {"url": f"{receiver.url}/pager", "severity": "critical"}
    declare(project, [{"url": receiver.url, "owners": "sales"}, pager])
    hold(project)
    watch(project)
    assert (len(receiver.messages()), receiver.messages("/pager")) == (1, [])


def test_with_no_channel_alerts_show_in_status_and_a_channel_added_later_hears_of_them(project, receiver):
    declare(project, [])
    hold(project)
    assert f"Alert (error): orders {DAY} held." in project.call("status").out
    watch(project)
    declare(project, [receiver.url])
    watch(project)
    assert len(receiver.messages()) == 1


def test_a_failed_task_and_rows_set_aside_raise_alerts_and_recover(project, receiver):
    broken = COPY | {"sql": "SELECT nothing FROM orders"}
    declare(project, [receiver.url], {"bad_rows": "50%"}, datasets={"copy": broken})
    hold(project, "id,n\na,1\nb,2\nc,many\n")
    assert [(c.kind, c.severity) for c in watch(project).conditions] == [
        ("failed", "error"),
        ("quarantined", "warning"),
    ]
    declare(project, [receiver.url], {"bad_rows": "50%"}, datasets={"copy": COPY})
    hold(project, 3)
    assert watch(project).conditions == []
    assert [title.endswith("and 1 more") for title in receiver.titles()] == [True, True]


def test_an_approval_is_asked_for_then_escalated_by_the_watchdogs_own_clock(project, receiver):
    wait = {"approval": "anyone", "timeout": "30m", "escalate_to": "head"}
    channels = [{"url": receiver.url, "owners": "sales"}, {"url": f"{receiver.url}/head", "owners": "head"}]
    declare(project, channels, owner="sales", datasets={"copy": COPY | {"wait_for": wait}})
    hold(project, 5)
    watch(project)
    assert (receiver.titles(), receiver.titles("/head")) == ([f"[scratch] approval is due for copy {DAY}"], [])
    watch(project, in_an_hour())
    assert project.call("approve", "copy", DAY, "--reason", "seen").status == 0
    watch(project, in_an_hour())
    assert [title.split()[1] for title in receiver.titles("/head")] == ["escalated:", "recovered:"]
    assert len(receiver.titles()) == 3


def test_a_wait_for_a_file_is_no_alert_until_it_times_out(project):
    declare(project, [], datasets={"copy": COPY | {"wait_for": {"file": "closed", "timeout": "30m"}}})
    hold(project, 5)
    assert watch(project).conditions == []
    assert [condition.kind for condition in watch(project, in_an_hour()).conditions] == ["waiting"]


def test_a_slow_run_is_a_warning_and_a_dead_one_an_error_until_another_ends_well(project, receiver):
    declare(project, [receiver.url])
    with open_site(project.root) as site, present(site, "run1"):
        begin_run(site.ledger, "run1", "schedule")
        assert watch(project).conditions == []
        slow = watch(project, in_an_hour())
        assert ([condition.kind for condition in slow.conditions], slow.is_well) == (["run_slow"], True)
        project.build()  # a short run that comes and goes meanwhile
    assert [condition.kind for condition in watch(project).conditions] == ["run_failed"]
    with open_site(project.root) as site:
        bury(site, *dead_runs(site))
    assert [condition.kind for condition in watch(project).conditions] == ["run_failed"]
    project.build()
    watch(project)
    assert [message["type"] for message in receiver.messages()] == ["warning", "success", "failure", "success"]


def test_an_unknown_effect_raises_an_alert_until_it_is_settled(project, receiver):
    declare(project, [receiver.url])

    def time_out(_):
        raise TimeoutError

    with open_site(project.root) as site:
        effect = intend(site.ledger, Intent(kind="ticket", target="desk", change={}, asset="orders"))
        effect = carry_out(site.ledger, effect, Driver(time_out, delivery=Delivery.AT_MOST_ONCE))
        send_alerts(site)
        conclude(site.ledger, effect, State.APPLIED, "It is there.")
        send_alerts(site)
    assert [message["type"] for message in receiver.messages()] == ["failure", "success"]
    assert "ticket desk" in receiver.messages()[0]["message"]


def test_markup_from_a_file_stays_text_for_a_channel_that_takes_html(project, receiver):
    declare(project, [f"{receiver.url}?format=html"])
    hold(project, "id,n\na,<b>x</b>\n")
    watch(project)
    assert "&lt;b&gt;x" in receiver.messages()[0]["message"]


def test_a_message_that_is_too_long_for_a_service_is_split_if_its_url_says_so(project, receiver, monkeypatch):
    from apprise.plugins.custom_json import NotifyJSON

    monkeypatch.setattr(NotifyJSON, "body_maxlen", 150)
    monkeypatch.setattr(NotifyJSON, "request_rate_per_sec", 0)
    declare(project, [f"{receiver.url}?overflow=split"])
    hold(project)
    watch(project)
    assert len(receiver.messages()) > 1
    assert all(len(message["message"]) <= 150 for message in receiver.messages())


def test_a_secret_in_a_url_reaches_the_channel_and_nothing_else(project, receiver, monkeypatch, caplog):
    monkeypatch.setenv("HOOK", "t0ps3cret")
    caplog.set_level(logging.INFO)
    declare(project, [f"json://user:${{HOOK}}@{receiver.address}/${{HOOK}}"])
    hold(project)
    receiver.is_down = True
    shown = [project.call(*words).text for words in (["watchdog", "--once"], ["status"], ["alerts", "test"])]
    receiver.is_down = False
    eventually(lambda: not watch(project).undelivered)
    assert len(receiver.messages("/t0ps3cret")) == 1
    stored = [file.read_bytes().decode("latin-1") for file in project.root.rglob("*") if file.is_file()]
    assert not any("t0ps3cret" in text for text in [*shown, *stored, caplog.text])


@pytest.mark.parametrize("command", [["dev", "--port"], ["alerts", "test"]])
@pytest.mark.parametrize(
    ("url", "hint"), [("slak://t0ps3cret", "cannot use the URL"), ("t0ps3cret", "not a URL"), ("${UNSET}", "not set")]
)
def test_a_person_is_told_the_line_of_a_bad_url_which_is_not_shown(project, command, url, hint):
    declare(project, [url])
    called = project.call(*command, *([free_port()] if "--port" in command else []))
    assert (called.status, hint in called.err, "line 3" in called.err) == (2, True, True)
    assert "t0ps3cret" not in called.text


def test_alerts_test_tries_each_channel_and_says_which_failed(project, receiver, dead_url):
    declare(project, [{"url": receiver.url, "severity": "critical"}, dead_url])
    called = project.call("alerts", "test")
    assert (called.status, receiver.titles()) == (1, ["[scratch] test"])
    assert "Sent a test to channel 1" in called.out
    assert "channel 2 cannot be reached" in called.err
