import shlex
import subprocess
import sys
import uuid

import pytest
from support.projects import daily_feed, days, rows_csv

from fullcount.ledger.runs import begin_run
from fullcount.site import open_site

DAYS = days(4)
DAY = DAYS[1]
DATASETS = {
    "evens": {"sql": "SELECT id, n FROM orders WHERE n % 2 = 0", "inputs": ["orders"]},
    "pairs": {"sql": "SELECT count(*) AS n FROM evens", "inputs": [{"asset": "evens", "window": 2}]},
    "total": {"sql": "SELECT sum(n) AS n FROM pairs", "inputs": [{"asset": "pairs", "window": "all"}]},
}


@pytest.fixture
def shop(project):
    project.declare(feeds={"orders": daily_feed(end=DAYS[-1], min_rows=5, bad_rows="20%")}, datasets=DATASETS)
    for day in DAYS:
        project.deliver(day, 10)
    return project


def impacts(told):
    return {group["asset"]: (group["impact"], group["partitions"]) for group in told["consumers"]}


def paste(project, told, word):
    """Follow the one recovery that has this word in a command."""
    (commands,) = [each["commands"] for each in told["recoveries"] if word in shlex.split(each["commands"][0])]
    for command in commands:
        if command == "fullcount run":
            project.build()
        else:
            called = project.call(*shlex.split(command)[1:])
            assert called.status == 0, called.text


def test_a_held_correction_shows_what_readers_still_get_and_who_was_built_from_that(shop):
    shop.build()
    shop.deliver(DAY, 3)
    shop.build()

    told = shop.json("explain", "last")

    (held,) = told["partitions"]
    assert (held["partition"], held["state"], held["before"]["rows"]) == (DAY, "held", 10)
    assert held["why"] == f"file inbox/orders_{DAY}.csv changed"
    assert impacts(told) == {
        "evens": ("served from an earlier version", [DAY]),
        "pairs": ("served from an earlier version", DAYS[1:3]),
        "total": ("served from an earlier version", [None]),
    }
    text = shop.call("explain", told["run"]["id"][:8]).out
    assert "Readers still get that version." in text and "→ 3 held, 0 out" in text
    paste(shop, told, "retract")
    assert DAY not in shop.served("evens")


@pytest.mark.parametrize(("word", "rows"), [("accept", 3), ("skip", None)])
def test_each_recovery_for_a_day_that_was_never_published_gets_the_rest_going(shop, word, rows):
    shop.deliver(DAY, 3)
    shop.build()
    shop.build()  # records nothing, and still has a held day to explain
    told = shop.json("explain")
    assert impacts(told)["pairs"] == ("not built", DAYS[1:3])

    paste(shop, told, word)

    assert shop.served("orders").get(DAY) == rows
    assert shop.served("total") == {"": 1}
    later = shop.json("explain", "orders", DAY)
    assert [decision["kind"] for decision in later["decisions"]] == [word]
    assert impacts(later)["pairs"][0] == ("up to date" if rows else "served without it")


def test_an_asset_that_is_not_built_leads_to_the_causes_upstream(shop):
    (shop.root / f"inbox/orders_{DAYS[0]}.csv").write_text("id,n\n" + "a,many\n" * 9)
    (shop.root / f"inbox/orders_{DAYS[3]}.csv").unlink()
    shop.build()

    told = shop.json("explain", "total")

    causes = {cause["partition"]: cause for cause in told["causes"]}
    assert {key: cause["state"] for key, cause in causes.items()} == {DAYS[0]: "held", DAYS[3]: "missing"}
    assert causes[DAYS[0]]["failing_rows"][0]["value"] == "many"
    assert not any("accept" in recovery["commands"][0] for recovery in told["recoveries"])
    assert "line 2, column n: 'many'" in shop.call("explain", "total").out


def test_an_old_run_is_told_as_it_was_and_offers_nothing_for_what_is_mended(shop):
    shop.deliver(DAY, 3)
    shop.build()
    first = shop.json("explain")["run"]["id"]
    shop.deliver(DAY, 10)
    shop.build()

    told = shop.json("explain", first)

    assert [(c["state"], c["state_now"]) for c in told["partitions"] if c["state"] != "published"] == [
        ("held", "published")
    ]
    assert told["recoveries"] == []


def test_the_trail_accounts_for_each_row_from_the_file_down(shop):
    shop.deliver(DAY, rows_csv(10, DAY) + "\nbad,row\n")
    shop.build()

    trail = {stage["asset"]: stage for stage in shop.json("explain", "evens", DAY)["rows"]}

    feed = trail["orders"]
    assert (feed["files"], feed["quarantined"], feed["rows_out"]) == ([f"inbox/orders_{DAY}.csv"], 1, 10)
    assert feed["rows_in"] == 11 + sum(feed["skipped"].values())
    assert (trail["evens"]["inputs"], trail["evens"]["rows_out"]) == ({"orders": 10}, 5)
    assert list(trail) == ["orders", "evens", "pairs", "total"]


def test_a_run_whose_process_died_is_told_as_crashed(shop):
    with open_site(shop.root) as site:
        begin_run(site.ledger, str(uuid.uuid4()), "command")

    told = shop.json("explain")

    assert told["run"]["ending"] == "crashed"
    assert [recovery["commands"] for recovery in told["recoveries"]] == [["fullcount run"]]


@pytest.mark.parametrize(("wait", "word"), [({"approval": "anyone"}, "approve"), ({"signal": "closed"}, "signal")])
def test_a_wait_is_ended_by_the_command_that_is_offered(shop, wait, word):
    shop.declare(feeds={"orders": daily_feed(end=DAYS[0])}, datasets={"evens": DATASETS["evens"] | {"wait_for": wait}})
    shop.build()

    paste(shop, shop.json("explain", "evens"), word)

    assert shop.served("evens") == {DAYS[0]: 5}


def test_each_try_of_a_job_is_listed_with_its_target_error_and_branch(project):
    job = {
        "command": ["sh", "-c", "echo IP_SPACE_EXHAUSTED >&2; exit 1"],
        "targets": ["north", "south"],
        "poll": "0.05s",
    }
    project.declare(datasets={"totals": {"job": job, "min_rows": 1}})
    project.build()

    text = project.call("explain").out

    assert "on north: failed, exit status 1: IP_SPACE_EXHAUSTED (capacity: next target)" in text
    assert "on south: failed" in text


def test_an_effect_of_unknown_outcome_is_shown_and_settled_by_the_command_that_is_offered(project):
    project.write("send.py", "def send(effect):\n    raise TimeoutError('no reply')\n")
    project.declare(effects={"notice": {"apply": "send.py:send", "delivery": "at_most_once"}})
    project.build()

    told = project.json("explain")

    (effect,) = told["effects"]
    assert (effect["state"], effect["calls"]) == ("unknown", 1) and "no reply" in effect["note"]
    (settle,) = [each["commands"][0] for each in told["recoveries"] if " --applied " in each["commands"][0]]
    assert project.call(*shlex.split(settle)[1:]).status == 0
    assert project.json("explain", "notice")["effects"][0]["state"] == "applied"


def test_the_error_of_each_earlier_try_is_listed(project):
    project.write("steps.py", "def fetch():\n    raise ConnectionResetError('the line dropped')\n")
    project.declare(datasets={"rates": {"python": "steps.py:fetch", "retry": {"attempts": 2, "backoff": "0"}}})
    project.build()

    assert "rates, try 1: steps.py line 2: ConnectionResetError: the line dropped" in project.call("explain").out


def test_what_is_neither_a_run_nor_an_asset_is_refused(shop):
    assert "no run yet" in shop.call("explain").err
    shop.build("orders")

    for subject, advice in [("order", "Did you mean `orders`?"), ("%", "neither a run nor an asset")]:
        called = shop.call("explain", subject)
        assert (called.status, advice in called.err) == (2, True)


def test_no_command_of_review_imports_dagster(shop):
    shop.build("orders")
    decision = f"orders {DAY} --reason test"
    calls = [
        "graph",
        "explain",
        "verify",
        "gc",
        *(f"{verb} {decision}" for verb in ("retract", "restore", "skip")),
    ]
    script = f"""
import subprocess
import sys
from fullcount_cli.main import make_app
for call in {calls}:
    assert not make_app(call.split()[0])(call.split(), standalone_mode=False)
assert "dagster" not in sys.modules
"""

    done = subprocess.run([sys.executable, "-P", "-c", script], cwd=shop.root, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
