from unittest import mock

import pytest
from support.day_two import oracle_pool
from support.projects import DAY, daily_feed

from fullcount.monitoring.alerts.dispatch import send_alerts
from fullcount.site import open_site
from fullcount.user_code import identity

MAIL = "def send(effect):\n    print(effect.partition, file=open('sent.log', 'a'))\n"
APPROVAL = {"approval": "anyone", "timeout": "1d"}


def declare(project, feed=None, sections=None, name="mail", **effect):
    project.write("mail.py", MAIL)
    mail = {"inputs": ["orders"], "apply": "mail.py:send", "delivery": "at_least_once"} | effect
    project.declare(feeds={"orders": daily_feed(**feed or {})}, effects={name: mail}, **sections or {})


def sends(project):
    return len((project.root / "sent.log").read_text().splitlines())


def test_another_writer_of_parquet_sends_and_asks_nothing_again(project):
    signed = {"sql": "SELECT sum(n) AS n FROM orders", "inputs": ["orders"], "wait_for": APPROVAL}
    declare(project, sections={"datasets": {"signed": signed}}, inputs=["signed"], wait_for=APPROVAL)
    project.deliver(DAY, 3)
    with oracle_pool(project.root) as pool:
        for asset in ("signed", "mail"):
            project.build(pool=pool)
            project.call("approve", asset, DAY)
        project.build(pool=pool)
        before, real = project.attempts("signed")[-1].result.artifact.name, identity._version_of
        project.write("writer", "99.0.1")
        with mock.patch.object(identity, "_version_of", lambda name: "99.0.1" if name == "pyarrow" else real(name)):
            counts = project.build(pool=pool)

    assert counts == {"orders": {"built": 1}, "signed": {"built": 1}, "mail": {"reused": 1}}
    assert project.attempts("signed")[-1].result.artifact.name != before and sends(project) == 1


def test_only_other_rows_repeat_an_effect(project, build):
    declare(project)
    project.deliver(DAY, "id,n,note\na,1,x\nb,2,y\n")
    build()
    assert build(force=True)["mail"] == {"reused": 1}
    for columns in ({"n": "float", "note": "text"}, {"total": {"type": "text", "aliases": ["n"]}, "note": "text"}):
        declare(project, {"columns": {"id": "text"} | columns})
        assert build() == {"orders": {"built": 1}, "mail": {"reused": 1}}
    project.deliver(DAY, "id,n,note\nb,2,y\na,1,x\n")
    assert (build()["mail"], sends(project)) == ({"reused": 1}, 1)

    project.deliver(DAY, "id,n,note\nb,1,y\na,2,x\n")
    assert (build()["mail"], sends(project)) == ({"built": 1}, 2)


@pytest.mark.parametrize(("selected", "asks"), [("sum(n) AS n", False), ("*", True)])
def test_an_edit_of_columns_sends_nothing_and_asks_only_of_a_query_that_takes_them(project, build, selected, asks):
    signed = {
        "datasets": {"signed": {"sql": f"SELECT {selected} FROM orders", "inputs": ["orders"], "wait_for": APPROVAL}}
    }
    declare(project, {"columns": {"n": "integer", "paid": "text", "a": "text"}}, signed)
    project.deliver(DAY, "n,paid,a,b\n1,13.04.2025,p,q\n")
    build()
    project.call("approve", "signed", DAY)
    build()

    declare(project, {"columns": {"n": "integer", "paid": "date", "b": "text"}}, signed)
    build()

    assert ("Waits for approval" in project.reasons("signed", DAY), sends(project)) == (asks, 1)


def test_what_is_sent_at_most_once_alerts_when_it_is_outdated_and_needs_a_word_each_time(project, build, receiver):
    declare(project, sections={"alerts": [receiver.url]}, delivery="at_most_once")
    for sent, value in enumerate([1, 2, 1, 2]):
        project.deliver(DAY, f"id,n\na,{value}\n")
        build()
        assert sends(project) == max(sent, 1)
        if sent:
            with open_site(project.root) as site:
                send_alerts(site)
            assert project.call("approve", "mail", DAY).status == 0
            build()
        assert sends(project) == sent + 1

    assert f"what was sent for mail {DAY} is outdated" in receiver.messages()[0]["title"]


@pytest.mark.parametrize("way_out", [("rename", "mail", "post"), ("retract", "mail", "--all", "--reason", "another")])
def test_a_renamed_effect_is_refused_until_a_person_says_what_it_is(project, build, way_out):
    declare(project)
    project.deliver(DAY, 3)
    build()
    declare(project, name="post")

    called = project.call("run")

    assert (called.status, "all that it has sent would be sent again" in called.err) == (2, True)
    assert project.call(*way_out).status == 0
    build()
    assert sends(project) == (1 if way_out[0] == "rename" else 2)
