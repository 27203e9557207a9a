"""The signals as a user meets them: in runs, in `status`, in Dagster, on the status page and in a backtest."""

import io

import dagster as dg
import pyarrow.compute as pc
import pyarrow.csv
import pytest
from support.histories import MONDAY, changed, sales
from support.projects import daily_feed, days
from support.watching import watch

from fullcount.monitoring.watchdog.page import status_page
from fullcount.project.loader import load_project
from orchestration_assets.runtime.home import open_instance

COLUMNS = {"at": "timestamp", "shop": "text", "item": "text", "units": "integer", "amount": "float"}
KEYS = days(40)


def deliver(project, day, spoil=lambda table: table):
    text = io.BytesIO()
    pyarrow.csv.write_csv(spoil(sales(MONDAY + day)), text)
    project.deliver(KEYS[day], text.getvalue())


def till(project, count, datasets=None, **settings):
    project.declare(feeds={"orders": daily_feed(columns=COLUMNS, **settings)}, datasets=datasets or {})
    for day in range(count):
        deliver(project, day)


def held(project, asset="orders"):
    return [KEYS.index(key) for key, state in project.states(asset).items() if state == "held"]


def in_cents(table):
    return changed(table, amount=pc.multiply(table["amount"], 100))


def last_check(project, name):
    with open_instance(load_project(project.root)) as instance:
        key = dg.AssetCheckKey(dg.AssetKey("orders"), name)
        return instance.event_log_storage.get_asset_check_execution_history(key, 1)[0].evaluation


def test_a_changed_unit_fails_the_values_check_in_dagster_and_one_acceptance_frees_the_later_days(project):
    till(project, 28)
    for day in 28, 29, 30:
        deliver(project, day, in_cents)

    assert "The values of amount are about 100 times as large as before" in project.call("run").out
    assert (last_check(project, "values").passed, last_check(project, "row_count").passed) == (False, True)
    assert project.build()["orders"] == {"reused": 28, "held": 3}

    project.call("accept", "orders", KEYS[28], "--reason", "the till now counts in cents")

    assert project.build()["orders"] == {"reused": 28, "built": 3}


def test_a_held_day_is_judged_again_when_a_setting_changes(project):
    till(project, 28)
    deliver(project, 28, lambda table: table[:-60])
    assert project.build()["orders"]["held"] == 1

    till(project, 0, history={"gaps": False})

    assert "held" not in project.build()["orders"]


def test_a_correction_is_held_for_a_new_fault_and_not_for_one_that_was_accepted(project):
    till(project, 28)
    deliver(project, 28, in_cents)
    project.build()
    project.call("accept", "orders", KEYS[28], "--reason", "cents", "--once")
    project.build()

    deliver(project, 28, lambda table: changed(in_cents(table), units=pc.add(table["units"], 1)))
    deliver(project, 27, in_cents)
    project.build()

    assert held(project) == [27]


def test_a_warning_stays_with_its_partition_when_that_is_checked_again(project):
    project.declare(feeds={"orders": daily_feed()})
    for day, rows in enumerate([850] * 28 + [810] * 4):
        project.deliver(KEYS[day], rows)
    project.build()
    (*_, warning) = warnings = project.standing("orders", KEYS[30])["warnings"]
    assert (held(project), "counts as normal" in warning) == ([28, 29], True)
    assert "published with a warning" in status_page(watch(project, f"{KEYS[32]} 12:00"))

    project.declare(feeds={"orders": daily_feed(key=["id"])})
    project.deliver(KEYS[32], 810)
    project.build()

    assert (held(project), project.standing("orders", KEYS[30])["warnings"]) == ([28, 29], warnings)


@pytest.mark.parametrize("order", [[(0, 39)], [(33, 39), (0, 32)], [(0, 30), (31, 31), (32, 35), (36, 39)]])
def test_verdicts_and_their_words_are_the_same_however_a_backfill_is_split(project, order):
    till(project, 40)
    deliver(project, 27, lambda table: table[:-60])
    for day in range(30, 40):
        deliver(project, day, lambda table: table[: -len(table) // 35])
    deliver(project, 37, in_cents)

    for first, last in order:
        project.build(first=KEYS[first], last=KEYS[last])

    assert held(project) == [27, 30, 31, 37]
    assert "counts as normal" in project.standing("orders", KEYS[32])["warnings"][-1]


def test_a_dataset_is_held_the_same_when_its_last_day_is_built_first(project):
    sql = f"SELECT * FROM orders WHERE shop <> 'isles' OR _partition <> '{KEYS[29]}'"
    till(project, 30, datasets={"watched": {"sql": sql, "inputs": ["orders"], "history": True}})

    assert "Also built orders (29 partitions" in project.call("run", "--from", KEYS[29]).text
    assert held(project, "watched") == [29]


def test_a_dataset_that_asks_for_history_is_held_where_its_join_loses_a_shop(project):
    sql = f"SELECT * FROM orders WHERE shop <> 'isles' OR _partition <> '{KEYS[29]}'"
    plain = {"sql": sql, "inputs": ["orders"]}
    till(project, 30, datasets={"plain": plain, "watched": plain | {"history": True}})

    project.build()

    assert (held(project, "plain"), held(project, "watched")) == ([], [29])
    assert "No rows have shop 'isles'" in project.reasons("watched", KEYS[29])


@pytest.mark.parametrize(("holidays", "is_held"), [("US", False), (["2025-07-01", "us-ny"], False), ("GB", True)])
def test_a_countrys_public_holidays_are_not_judged_by_size(project, holidays, is_held):
    project.declare(feeds={"orders": daily_feed(holidays=holidays)})
    for day in days(16, "2025-06-20"):
        project.deliver(day, 5 if day == "2025-07-04" else 100)

    assert project.build()["orders"].get("held", 0) == is_held


def test_a_public_holiday_is_a_day_off_for_a_deadline(project):
    promise = {"delay": "7h", "days_off": ["holidays"]}
    project.declare(feeds={"orders": daily_feed(holidays="US", fresh_by=promise)})
    project.deliver("2025-07-03", 5)
    project.build()

    assert watch(project, "2025-07-05 12:00").health("fresh") == "ok"
    assert watch(project, "2025-07-06 12:00").health("fresh") == "failing"


def test_an_unknown_country_is_refused_with_its_line(project):
    project.declare(feeds={"orders": daily_feed(holidays="GB-SCO")})

    called = project.call("status")

    assert (called.status, "GB-SCT" in called.err, "line" in called.err) == (2, True, True)


def test_a_backtest_names_losses_that_a_run_then_holds_and_its_figure_is_shown(project):
    till(project, 35, segments=["shop"])
    deliver(project, 25, lambda table: table[:-200])
    project.build()

    found = project.json("backtest", "orders", "--last", 5)

    smallest = {loss["shape"]: loss["on_nine_in_ten"] for loss in found["smallest_losses"]}
    assert smallest["cut at the end"] < 0.06 and smallest["one shop"] < 0.06 and smallest["scattered"] > 0.15
    assert (found["tried"], [one["partition"] for one in found["would_be_held"]]) == (KEYS[30:35], [KEYS[25]])
    assert "Smallest loss held, by a backtest up to" in status_page(watch(project, f"{KEYS[35]} 12:00"))
    with open_instance(load_project(project.root)) as instance:
        (record,) = instance.fetch_observations(dg.AssetKey("orders"), limit=1).records
    figure = record.asset_observation.metadata["smallest_loss_held"].value
    assert figure.startswith("cut at the end ")

    deliver(project, 35, lambda table: table[: -round(len(table) * smallest["cut at the end"] * 1.5)])
    project.call("run")

    assert held(project) == [25, 35]
    assert last_check(project, "row_count").metadata["smallest_loss_held"].value == figure


def test_a_backtest_takes_no_order_number_for_a_sender_and_says_when_history_is_short(project):
    project.declare(feeds={"orders": daily_feed(columns={"id": "text", "shop": "text"})})
    for key in KEYS[:4]:
        project.deliver(key, "id,shop\n" + "".join(f"{key}{'abcdef'[at // 2]},{'xyz'[at % 3]}\n" for at in range(12)))
    project.build()

    said = project.call("backtest", "orders").out

    assert ("one shop" in said, "one id" in said, "little history" in said) == (True, False, True)


def test_a_backtest_says_why_it_cannot_run(project):
    whole = {"files": "all.csv", "columns": {"n": "integer"}}
    copy = {"sql": "FROM orders", "inputs": ["orders"]}
    project.declare(feeds={"orders": daily_feed(start=KEYS[0]), "whole": whole}, datasets={"copy": copy})

    for name, words in ("orders", "Run `fullcount run` first"), ("whole", "Give it `every`"), ("copy", "history: true"):
        assert words in project.call("backtest", name).err
