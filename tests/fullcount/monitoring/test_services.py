"""What Apprise really sends to each kind of service, whose address is turned to a server on loopback."""

import json
import socket
import ssl
import subprocess
from urllib.parse import parse_qs

import pytest
from apprise.plugins import pagerduty, slack, twilio
from support.mail_server import mail_server
from support.projects import DAY, daily_feed
from support.watching import receiving, watch

PAGE = "https://status.example.org/data_team"
MARKUP = "<!channel> <at>bob</at> [a](b)"
SIX = [f"orders_{number}" for number in range(6)]


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    look_up = socket.getaddrinfo

    def guarded(host, *arguments, **options):
        assert host == "127.0.0.1", f"{host} is not a server of this test"
        return look_up(host, *arguments, **options)

    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(socket, "getaddrinfo", guarded)


def hold(project, url, names=("orders",), page=PAGE):
    feeds = {name: daily_feed(name, end=DAY) for name in names}
    project.declare(alerts=[url], watchdog={"url": page}, feeds=feeds)
    for name in names:
        project.deliver(DAY, f"id,n\na,{MARKUP}\n", name)
    project.build()
    assert watch(project).undelivered == []


def payloads(server):
    return [json.loads(body) for _, body in server.requests]


def test_slack_gets_one_message_in_which_a_mention_stays_text(project, receiver, monkeypatch):
    monkeypatch.setattr(slack.NotifySlack, "webhook_url", f"http://{receiver.address}")
    receiver.reply = b"ok"
    hold(project, "slack://T000/B000/XXXX")
    ((attachment,),) = (payload["attachments"] for payload in payloads(receiver))
    assert attachment["title"] == f"[scratch] orders {DAY} held"
    assert "&lt;!channel&gt;" in attachment["text"]
    assert attachment["text"].endswith(PAGE)


@pytest.mark.filterwarnings("ignore:Unverified HTTPS")
def test_teams_gets_one_card_for_six_alerts_with_a_link_and_no_mention(project, tmp_path_factory):
    pem = tmp_path_factory.mktemp("tls") / "server.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test"
    subprocess.run([*make.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    with receiving(tls) as server:
        hold(project, f"workflows://{server.address}/flow/signature?verify=no")
        hold(project, f"workflows://{server.address}/flow/signature?verify=no", ["orders", *SIX])
    one, six = (payload["attachments"][0]["content"] for payload in payloads(server))
    assert r"\<at\>bob" in one["body"][-1]["text"]
    assert "entities" not in one["msteams"]
    text = six["body"][-1]["text"]
    assert len(text) <= 1000
    assert all(name.replace("_", r"\_") in text for name in SIX)
    assert text.endswith(f"]({PAGE})")


def test_an_email_has_the_title_as_its_subject_and_the_whole_text(project):
    with mail_server() as server:
        port = server.server_address[1]
        hold(project, f"mailto://127.0.0.1:{port}?from=data@example.org&to=ops@example.org")
    (mail,) = server.mails
    assert (mail["Subject"], mail["To"]) == (f"[scratch] orders {DAY} held", "ops@example.org")
    assert mail.get_content_type() == "text/plain"
    assert all(part in mail.get_content() for part in (MARKUP, "What to do:", PAGE))


@pytest.mark.parametrize(("names", "page"), [(SIX, PAGE), (["orders"], PAGE), (SIX, PAGE + "/x" * 48)])
def test_alerts_to_a_phone_are_one_text_that_ends_with_the_link(project, receiver, monkeypatch, names, page):
    monkeypatch.setattr(twilio.NotifyTwilio, "notify_sms_url", f"http://{receiver.address}/{{sid}}")
    hold(project, f"twilio://AC{'a' * 32}:{'b' * 32}@15555550100/15555550101", names, page)
    ((text,),) = (parse_qs(body.decode())["Body"] for _, body in receiver.requests)
    assert len(text) <= 160
    assert text.startswith("[scratch] orders")
    assert text.endswith(page)


def test_pagerduty_gets_an_incident_for_each_alert_which_its_recovery_resolves(project, receiver, monkeypatch):
    monkeypatch.setitem(pagerduty.PAGERDUTY_API_LOOKUP, "us", f"http://{receiver.address}")
    hold(project, "pagerduty://routing@key", ["orders", "stock"])
    project.deliver("2025-03-04", "id,n\na,many\n")
    project.deliver(DAY, 5, "stock")
    project.build()
    watch(project)

    orders, stock, resolved, grown = events = payloads(receiver)
    assert [event["event_action"] for event in events] == ["trigger", "trigger", "resolve", "trigger"]
    assert orders["dedup_key"] == grown["dedup_key"] != stock["dedup_key"] == resolved["dedup_key"]
    assert orders["payload"]["summary"].startswith(f"[scratch] orders {DAY} held")
    assert "stock" not in orders["payload"]["summary"]
    assert (orders["payload"]["severity"], orders["links"]) == ("error", [{"href": PAGE}])
    assert "What to do:" in orders["payload"]["custom_details"]["alert"]
