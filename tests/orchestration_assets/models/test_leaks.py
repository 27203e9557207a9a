"""No model learns from a row that has seen data later than itself."""

import pytest
from support.churn import DAYS, MODEL, SCORES

JOIN = "SELECT amount, rate AS visits, y FROM events JOIN rates USING (region)"
RATES = "SELECT region, avg(y) AS rate FROM events GROUP BY 1 ORDER BY 1"
REGIONS = {"rates": {"files": "inbox/rates.csv", "columns": {"region": "text", "rate": "float"}, "history": False}}


def declare(churn, rates=None, read=None, **settings):
    """The model's rows have a rate for each region: from a dataset with these settings, or else from a file."""
    rows = {"rows": {"sql": f"{JOIN} ORDER BY id", "inputs": ["events", {"asset": "rates"} | (read or {})]}}
    sections = {"datasets": rows | {"rates": {"sql": RATES} | rates}} if rates else {"datasets": rows, "feeds": REGIONS}
    if rates and rates.get("every") == "week":
        sections["datasets"]["rows"]["every"] = "day"
    churn.declare(sections, input="rows", **{"release": None} | settings)


def write_rates(project, north, more=""):
    project.write("inbox/rates.csv", f"region,rate\nn,{north}\ns,0.2\nw,0.3\n{more}")


def test_a_day_that_reads_its_week_is_refused_and_one_that_reads_the_week_before_is_not(churn, project):
    churn.deliver(*DAYS)
    declare(churn, weekly := {"inputs": ["events"], "every": "week"})

    assert churn.build()["churn"] == {"failed": 1}
    path = f"rows {DAYS[0]} reads rates {DAYS[0]}, which reads events {DAYS[6]}. That is the whole week."
    assert path in project.reasons("churn")

    declare(churn, weekly, {"offset": -1})
    assert churn.build()["churn"] == {"built": 1}


def test_an_encoding_of_all_history_is_refused_by_check_and_by_run_until_it_is_vouched_for(churn, project):
    declare(churn, whole := {"inputs": [{"asset": "events", "window": "all"}]})
    assert [found["kind"] for found in project.json("check")] == ["leak"]
    assert (churn.build()["churn"], project.attempts("churn_evaluation")) == ({"failed": 1}, [])
    assert f"rows {DAYS[0]} reads rates, which reads events up to its newest partition" in project.reasons("churn")

    declare(churn, whole, vouch_for=["rate"])
    assert "Did you mean" in project.call("status").err
    declare(churn, whole, vouch_for=["rates"])
    assert churn.build()["churn"] == {"built": 1}
    declare(churn, whole | {"every": "day"}, {"offset": -1})
    assert (churn.build()["churn"], project.json("check")) == ({"built": 1}, [])


def test_an_encoding_of_a_fixed_window_may_be_used_from_its_end_on(churn, project):
    fixed = {"inputs": [{"asset": "events", "window": "all", "to": DAYS[1]}]}
    declare(churn, fixed)
    assert churn.build()["churn"] == {"failed": 1}

    declare(churn, fixed, train=MODEL["train"] | {"from": DAYS[1]})

    assert churn.build()["churn"] == {"built": 1}


def test_a_table_may_change_until_that_rewrites_older_rows_and_then_it_can_be_read_as_it_was(churn, project):
    write_rates(project, 0.1)
    declare(churn)
    churn.build()
    write_rates(project, 0.1, "e,0.4\n")
    churn.deliver(DAYS[4])
    assert churn.build()["churn"] == {"built": 1}

    write_rates(project, 0.9)
    assert churn.build()["churn"] == {"failed": 1}
    assert f"rows {DAYS[0]} reads rates as overwritten on" in project.reasons("churn")

    declare(churn, read={"as_of": "partition"})
    assert churn.build()["churn"] == {"reused": 1}
    assert project.query("SELECT max(visits), (SELECT count(*) FROM _behind) FROM rows") == [(0.3, 0)]


def test_rows_that_are_first_built_after_a_table_was_overwritten_are_refused(churn, project):
    declare(churn)
    for north in (0.1, 0.9):
        write_rates(project, north)
        churn.build("rates")

    assert churn.build()["churn"] == {"failed": 1}


def test_scores_of_another_model_may_be_features_only_where_it_was_not_trained(churn, project):
    def declare_from(first):
        stacked = {"sql": "SELECT amount, p AS visits, y FROM events JOIN scores USING (id)"}
        second = MODEL | {"input": "stacked", "train": MODEL["train"] | {"from": first}}
        second.pop("release")
        datasets = SCORES | {"stacked": stacked | {"inputs": ["events", "scores"]}}
        churn.declare({"datasets": datasets, "models": {"second": second}}, train=MODEL["train"] | {"to": DAYS[0]})
        return churn.build()["second"]

    assert declare_from(DAYS[0]) == {"failed": 1}
    assert f"version 1 of churn, trained on data up to {DAYS[0]}" in project.reasons("second")
    assert declare_from(DAYS[1]) == {"built": 1}


@pytest.mark.parametrize("rates", [{"inputs": ["events"]}, {"inputs": [{"asset": "events", "window": "all"}]}])
def test_only_a_feed_without_partitions_can_be_read_as_it_was(churn, project, rates):
    declare(churn, rates, {"as_of": "partition"})

    called = project.call("status")

    assert (called.status, "`as_of` is for a feed without partitions" in called.err) == (2, True)
