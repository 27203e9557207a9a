import random

from support.drops import REGIONS, moments, orders, table

DAYS = moments(11)


def test_a_log_of_events_gets_its_key_date_and_segments(drop):
    drop.fill("%Y%m%d.csv", DAYS)
    feed = drop.init()
    assert (feed.key, feed.date_column, feed.segments) == (("order_id",), "day", ("region",))


def test_a_cumulative_snapshot_is_keyed_by_its_grid_and_has_no_date_column(drop):
    def snapshot(day):
        return table(
            "date,region,n", [(x.date(), region, 1) for x in moments(day.day, "2025-03-01") for region in REGIONS]
        )

    drop.fill("%Y%m%d.csv", DAYS[:4], snapshot)
    feed = drop.init()
    assert (feed.key, feed.date_column, feed.delivery.kind) == (("date", "region"), None, "cumulative")
    assert drop.project.build() == {"feed": {"built": 4}, "feed_current": {"built": 1}}


def test_what_is_unique_by_luck_is_no_key(drop):
    draw = random.Random(1)

    def visits(day):
        rows = [(f"{day.date()} 10:{at:02}:00", f"name {draw.random()}", draw.random()) for at in range(20)]
        return table("at,visitor,spent", rows)

    drop.fill("%Y%m%d.csv", DAYS, visits)
    assert drop.init().key == ()


def test_one_late_row_or_repeated_id_in_any_file_rules_the_role_out(drop):
    drop.fill("%Y%m%d.csv", DAYS)
    drop.write("20250311.csv", orders(DAYS[1]) + "031100-0,2025-03-10,North,1.5\n")
    feed = drop.init()
    assert (feed.key, feed.date_column) == ((), None)
    assert drop.builds(11)


def test_values_that_come_and_go_are_no_segments(drop):
    drop.fill("%Y%m%d.csv", DAYS, lambda day: orders(day).replace("East", "West" if day.day % 3 else "East"))
    assert drop.init().segments == ()


def test_a_column_that_was_discontinued_holds_nothing(drop):
    def report(day):
        return table("place,cases,recovered", [(f"p{at}", day.day, at if day.day < 17 else "") for at in range(20)])

    drop.fill("%Y%m%d.csv", DAYS, report)
    drop.init()
    assert drop.builds(11)


def test_a_feed_that_is_often_empty_or_unchanged_is_not_held_for_it(drop):
    drop.fill("%Y%m%d.csv", DAYS, lambda day: table("currency,rate", [("USD", f"1.{day.day // 3}1"), ("JPY", 160.5)]))
    drop.init()
    assert drop.builds(11)
