"""Faulty deliveries in their less obvious forms: in several files, in other formats, under other names."""

import gzip
import hashlib
import json

import pytest
from support.projects import DAY, daily_feed, days, rows_csv

*EARLIER, LAST = days(4)
REGIONS = {"north": 400, "south": 300, "isles": 20}


def as_json_lines(csv):
    rows = (line.split(",") for line in csv.splitlines()[1:])
    return "".join(json.dumps({"id": name, "n": int(n)}) + "\n" for name, n in rows)


def deliver_regions(project, day, **instead):
    for region, rows in REGIONS.items():
        project.write(f"inbox/{day}_{region}.csv", instead.get(region, rows_csv(rows, day + region)))


@pytest.mark.parametrize("disguise", [as_json_lines, lambda csv: f"Sent {LAST}\r\n" + csv.replace("\n", "\r\n")])
def test_a_day_that_is_sent_again_in_another_form_is_held(project, disguise):
    project.declare(feeds={"orders": daily_feed()})
    for day in EARLIER:
        project.deliver(day, 50)
    project.build()
    project.deliver(LAST, disguise(rows_csv(50, EARLIER[1])))

    assert project.build()["orders"] == {"reused": 3, "held": 1}
    assert f"is the delivery of {EARLIER[1]}, sent again" in project.reasons("orders", LAST)


@pytest.mark.parametrize(
    ("isles", "reason"),
    [(rows_csv(20, EARLIER[2] + "isles"), f"a file of {EARLIER[2]}, sent again"), ("id,n\n", "2 files with rows")],
    ids=["stale", "empty"],
)
def test_one_small_part_that_is_stale_or_empty_holds_the_day(project, isles, reason):
    project.declare(feeds={"orders": daily_feed(files="inbox/{date}_*")})
    for day in EARLIER:
        deliver_regions(project, day)
    deliver_regions(project, LAST, isles=isles)

    assert project.build()["orders"] == {"built": 3, "held": 1}
    assert reason in project.reasons("orders", LAST)


def test_a_part_that_never_changes_is_not_stale(project):
    project.declare(feeds={"orders": daily_feed(files="inbox/{date}_*")})
    for day in days(5):
        deliver_regions(project, day, isles=rows_csv(20))

    assert project.build()["orders"] == {"built": 5}


def test_growth_of_the_part_that_is_left_does_not_hide_the_loss_of_another(project):
    project.declare(feeds={"orders": daily_feed(files="inbox/{date}_*", new_files="replace")})
    project.write(f"inbox/{DAY}_north.csv", rows_csv(100))
    south = project.write(f"inbox/{DAY}_south.csv", rows_csv(10, "s"))
    project.build()
    south.unlink()
    project.write(f"inbox/{DAY}_north.csv", rows_csv(120))

    assert project.build()["orders"] == {"held": 1}
    assert f"lacks inbox/{DAY}_south.csv." in project.reasons("orders", DAY)


def test_a_small_part_that_is_redelivered_cut_short_is_held(project):
    project.declare(feeds={"orders": daily_feed(files="inbox/{date}_*")})
    deliver_regions(project, DAY)
    project.build()
    deliver_regions(project, DAY, isles=rows_csv(8, DAY + "isles"))

    assert project.build()["orders"] == {"held": 1}


def test_a_correction_that_lands_beside_the_original_does_not_double_the_day(project):
    project.declare(feeds={"orders": daily_feed(files="inbox/orders_{date}*")})
    project.deliver(DAY, 100)
    project.build()
    project.write(f"inbox/orders_{DAY} (1).csv", rows_csv(103, DAY))

    assert project.build()["orders"] == {"held": 1}
    assert project.served("orders") == {DAY: 100}


@pytest.mark.parametrize("copies", [1, 2, 3])
def test_a_table_that_repeats_rows_by_nature_is_held_only_if_all_of_it_is_repeated(project, copies):
    def sales(day):
        return "".join(f"{day},{n}\n" * (1 + n % 3) for n in range(30))

    project.declare(feeds={"orders": daily_feed()})
    for day in EARLIER:
        project.deliver(day, "id,n\n" + sales(day))
    project.deliver(LAST, "id,n\n" + sales(LAST) * copies)

    assert project.build()["orders"] == ({"built": 4} if copies == 1 else {"built": 3, "held": 1})


@pytest.mark.parametrize("filler", [" ", "NULL"])
def test_text_that_turns_to_one_placeholder_is_an_emptied_column(project, filler):
    project.declare(feeds={"orders": daily_feed()})
    for day in EARLIER:
        project.deliver(day, 5)
    project.deliver(LAST, "id,n\n" + "".join(f"{filler},{n}\n" for n in range(5)))

    project.build()

    assert "The column id is empty on every row" in project.reasons("orders", LAST)


def test_a_table_with_one_row_for_each_segment_misses_one_after_three_days(project):
    project.declare(feeds={"orders": daily_feed(segments=["id"])})
    for number, day in enumerate(days(4)):
        project.deliver(day, "id,n\n" + "".join(f"shop {n},{number}\n" for n in range(day == LAST, 20)))

    project.build()

    assert "no rows for id 'shop 0'" in project.reasons("orders", LAST)


@pytest.mark.parametrize("pattern", ["*", "csv.gz"])
@pytest.mark.parametrize("suffix", ["csv.manifest.json", "manifest.json"])
def test_a_manifest_that_is_named_without_an_extension_is_believed(project, pattern, suffix):
    project.declare(feeds={"orders": daily_feed(files=f"inbox/orders_{{date}}.{pattern}")})
    for day, rows in zip(EARLIER, (100, 99), strict=False):
        project.deliver(day, gzip.compress(rows_csv(rows, day).encode()), suffix="csv.gz")
        digest = hashlib.sha256(rows_csv(100, day).encode()).hexdigest()
        project.deliver(day, json.dumps({"rows": 100, "sha256": digest}), suffix=suffix)

    assert project.build()["orders"] == {"built": 1, "held": 1}
    assert "has 99 rows" in project.reasons("orders", EARLIER[1])


def test_the_manifest_of_a_file_that_is_not_the_feeds_is_left_alone(project):
    project.declare(feeds={"orders": daily_feed(files="inbox/orders_{date}.csv")})
    project.deliver(DAY, 5)
    project.deliver(DAY, "other", suffix="xml")
    project.deliver(DAY, '{"rows": 9}', suffix="xml.manifest.json")

    assert project.build()["orders"] == {"built": 1}


def test_what_tools_leave_in_a_folder_is_no_part(project):
    project.declare(feeds={"orders": daily_feed(files="inbox/{date}/*")})
    project.write(f"inbox/{DAY}/part-0.csv", rows_csv(5))
    for name in ("_SUCCESS", "Thumbs.db", "part-1.tmp.csv", "part-1.csv._COPYING_"):
        project.write(f"inbox/{DAY}/{name}", "")

    assert project.build()["orders"] == {"built": 1}


def test_a_weekday_that_was_seen_once_is_not_excused_by_the_weekend(project):
    project.declare(feeds={"orders": daily_feed(key=["id"])})
    for day, rows in zip(days(8), [1000] * 5 + [200, 200, 150], strict=True):
        project.deliver(day, rows)

    assert project.build()["orders"] == {"built": 7, "held": 1}


def test_segments_that_are_declared_later_are_learnt_from_the_stored_partitions(project):
    def sales(day, shops):
        return "id,n\n" + "".join(f"{shop},{day[-1]}{n}\n" for shop in shops for n in range(30))

    project.declare(feeds={"orders": daily_feed()})
    for day in EARLIER:
        project.deliver(day, sales(day, "abcdefgh"))
    project.build()
    project.declare(feeds={"orders": daily_feed(segments=["id"])})
    project.deliver(LAST, sales(LAST, "abcdefg"))

    project.build()

    assert project.states("orders") == dict.fromkeys(EARLIER, "published") | {LAST: "held"}


MODEL = """\
import numpy as np
import pandas as pd
import pandera.pandas as pa

def schema(id=str, n=int, checks=None, **options):
    return pa.DataFrameSchema({"id": pa.Column(id), "n": pa.Column(n, checks)}, **options)

dropping = schema(checks=pa.Check.ge(0), drop_invalid_rows=True)
sampled = schema(checks=pa.Check.ge(0, n_failure_cases=1))
unsigned = schema(n=np.uint8)
listed = schema(id=pd.CategoricalDtype(["a"]))
"""


def test_no_setting_of_a_pandera_model_lets_a_bad_row_through(project):
    names = ["dropping", "sampled", "unsigned", "listed"]
    project.write("schemas.py", MODEL)
    feeds = {name: daily_feed(columns={}, schema=f"schemas.py:{name}", bad_rows="80%") for name in names}
    project.declare(feeds=feeds)
    project.deliver(DAY, "id,n\na,1\nb,-1\nc,-2\n")

    project.build()

    assert {name: project.query(f"SELECT id, n FROM {name}") for name in names} == {name: [("a", 1)] for name in names}


def test_a_name_that_is_not_utf8_is_reported(project):
    project.declare(feeds={"orders": daily_feed(files="inbox/{date}_*")})
    project.write(f"inbox/{DAY}_north.csv", rows_csv(5))
    project.write(f"inbox/{DAY}_z\udcfcrich.csv", rows_csv(5, "z"))

    assert "its name is not UTF-8" in project.call("run").text


def test_a_first_manifest_is_awaited_again_even_if_its_own_file_was_held(project):
    project.declare(feeds={"orders": daily_feed()})
    for day in EARLIER[:2]:
        project.deliver(day, 10)
    project.deliver(EARLIER[0], '{"rows": 11}', suffix="csv.manifest.json")

    assert project.build()["orders"] == {"held": 2}
    assert "waits for its manifest" in project.reasons("orders", EARLIER[1])


def test_a_later_days_file_does_not_replace_an_earlier_day(project):
    project.declare(feeds={"orders": daily_feed()})
    for day in EARLIER:
        project.deliver(day, 10)
    project.build()
    project.deliver(EARLIER[0], rows_csv(10, EARLIER[2]))

    assert project.build()["orders"] == project.build()["orders"] == {"reused": 2, "held": 1}
    assert f"is the delivery of {EARLIER[2]}" in project.reasons("orders", EARLIER[0])
