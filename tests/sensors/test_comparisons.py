import dagster as dg
from support.exports import found, tick
from support.projects import daily_feed, days

MAIL = """
from pathlib import Path

def send(effect):
    with Path("sent.log").open("a") as log:
        log.write(effect.partition + "\\n")
    Path(effect.identity + ".mail").touch()

def find(effect):
    return Path(effect.identity + ".mail").exists()
"""


def test_a_change_at_the_source_starts_a_run_of_the_feed_and_its_downstream(project, database):
    database.run("CREATE TABLE shops (name TEXT)")
    database.run("INSERT INTO shops VALUES ('north')")
    feed = {"database": database.url, "table": "shops", "columns": {"name": "text"}}
    project.declare(feeds={"shops": feed}, datasets={"names": {"sql": "SELECT name FROM shops", "inputs": ["shops"]}})
    project.build()
    assert not tick(project, "shops").run_requests

    database.run("INSERT INTO shops VALUES ('south')")

    (request,) = tick(project, "shops").run_requests
    assert set(request.asset_selection) == {dg.AssetKey("shops"), dg.AssetKey("names")}


def test_an_effect_that_is_no_longer_there_is_reported_and_sent_again_only_by_force(project):
    project.write("mail.py", MAIL)
    project.deliver(days(1)[0], 3)
    mail = {"inputs": ["orders"], "apply": "mail.py:send", "observe": "mail.py:find"}
    project.declare(feeds={"orders": daily_feed()}, effects={"mail": mail})
    project.build()
    assert (found(project), project.build("mail", force=True)) == ({}, {"mail": {"reused": 1}})

    next(project.root.glob("*.mail")).unlink()

    assert "no longer finds it" in found(project)["export_drift"]
    assert project.build("mail") == {"mail": {"reused": 1}}
    assert project.build("mail", force=True) == {"mail": {"built": 1}}
    assert (found(project), (project.root / "sent.log").read_text().split()) == ({}, days(1) * 2)
