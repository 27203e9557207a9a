import gzip

import pytest
from support.drops import REGIONS, moments, months, orders, table

DAYS = moments(6, "2024-12-29")


def undated(moment):
    return table("item,n", [(f"i{moment:%j%H}", moment.day), ("other", moment.hour)])


@pytest.mark.parametrize(
    ("spelling", "times", "files", "every"),
    [
        ("r_%Y-%m-%d.csv", DAYS, "r_{date:%Y-%m-%d}.*", "day"),
        ("%m-%d-%Y.csv", DAYS, "{date:%m-%d-%Y}.*", "day"),
        ("covid-19-%d-%m-%Y.csv", DAYS, "covid-19-{date:%d-%m-%Y}.*", "day"),
        ("a%d%m%y.csv", DAYS, "a{date:%d%m%y}.*", "day"),
        ("cm%d%^b%Ybhav.csv", DAYS, "cm{date:%d%B%Y}bhav.*", "day"),
        ("%Y年%-m月%-d日.csv", DAYS, "{date:%Y年%m月%d}日.*", "day"),
        ("%Y/%m/%d/data.csv", DAYS, "{date:%Y/%m/%d}/data.*", "day"),
        ("%Y-%m/r%Y%m%d.csv", DAYS[:3], "*/r{date:%Y%m%d}.*", "day"),
        ("r_%Y%m%d_06%d%d.csv", DAYS, "r_{date:%Y%m%d}_*.*", "day"),
        ("20200101_%Y%m%d.csv", DAYS, "20200101_{date:%Y%m%d}.*", "day"),
        ("%Y-%m-%d-%-H.csv", moments(8, hours=5), "{date:%Y-%m-%d-%H}.*", "hour"),
        ("r_%Y%m%d%H00.csv", moments(5, hours=1), "r_{date:%Y%m%d%H}*.*", "hour"),
        ("snapshot_%s.csv", moments(4, "2025-03-10T12:00"), "snapshot_{date:%s}.*", "day"),
        ("%G-W%V.csv", moments(4, weeks=1), "{date:%G-W%V}.*", "week"),
        ("gates_%y%m%d.txt", moments(5, weeks=1), "gates_{date:%y%m%d}.*", "week"),
        ("%Y%m-trips.csv", months(4), "{date:%Y%m}-trips.*", "month"),
        ("%Y-%m-%d.csv", months(4), "{date:%Y-%m-%d}.*", "month"),
        ("%B %Y.csv", months(4), "{date:%B %Y}.*", "month"),
    ],
)
def test_the_pattern_and_cadence_come_from_the_names(drop, spelling, times, files, every):
    drop.fill(spelling, times, undated)
    feed = drop.init()
    assert (feed.files, feed.every) == (f"drop/{files}", every)


def test_ordinals_and_a_change_of_format_are_taken_in(drop):
    for name, moment in zip(["1st-March-2025", "2nd-March-2025", "3-March-2025"], moments(3), strict=True):
        drop.write(f"{name}.csv", undated(moment))
    drop.init()
    assert drop.builds(3)


def test_names_that_read_either_way_are_refused_until_the_pattern_is_given(drop):
    drop.fill("%d-%m-%Y.csv", moments(5, "2025-03-01"), undated)
    called = drop.call()
    assert called.status == 2
    assert "--files '{date:%d-%m-%Y}.*' or --files '{date:%m-%d-%Y}.*'" in called.err
    assert drop.init("--files", "{date:%m-%d-%Y}.*").every == "month"


@pytest.mark.parametrize("spelling", ["%d-%m-%Y", "%m-%d-%Y"])
def test_the_dates_inside_settle_names_that_read_either_way(drop, spelling):
    drop.fill(f"{spelling}.csv", moments(5, "2025-03-01"))
    assert drop.init().files == f"drop/{{date:{spelling}}}.*"


def test_business_days_with_a_holiday_are_daily(drop):
    drop.fill("%Y%m%d.csv", [day for day in moments(12) if day.weekday() < 5 and day.day != 17], undated)
    assert drop.init().every == "day"
    assert "none at weekends" in drop.text


def test_a_weekly_file_that_comes_a_day_early_keeps_its_own_week(drop):
    weeks = moments(5, "2025-03-06", weeks=1)
    drop.fill("%Y%m%d.csv", [*weeks[:3], weeks[3].replace(day=26), weeks[4]], undated)
    assert drop.init().every == "week"
    assert drop.builds(5)


def test_neighbours_are_left_out_and_named(drop):
    drop.fill("orders_%Y%m%d.csv", DAYS)
    drop.fill("stock_%Y%m%d.csv", moments(9, "2024-12-29"), undated)
    drop.fill("orders_%Y%m%d.pdf", DAYS[:2], lambda _: "%PDF")
    drop.write("orders_latest.csv", orders(DAYS[-1]))
    drop.write("orders_20241230 (1).csv", orders(DAYS[1]))
    drop.write("README.txt", "About these files")
    assert drop.init(name="orders").files == "drop/orders_{date:%Y%m%d}.csv"
    assert "Not part of it: README.txt, orders_20241229.pdf" in drop.said


def test_a_stray_file_with_the_feeds_name_in_it_is_not_the_feed(drop):
    drop.fill("%Y%m%d.csv", DAYS[:3])
    drop.write("orders_errata.csv", undated(DAYS[0]))
    drop.write("orders_summary_20250101.csv", undated(DAYS[1]))
    assert drop.init(name="orders").files == "drop/{date:%Y%m%d}.*"


def test_older_files_in_a_subfolder_belong_to_the_feed(drop):
    drop.fill("archive/r_%Y%m%d.csv", DAYS[:4])
    drop.fill("r_%Y%m%d.csv", DAYS[4:])
    assert drop.init().files == "drop/**/r_{date:%Y%m%d}.*"
    assert drop.builds(6)


def test_files_with_other_rows_under_the_same_labels_are_parts(drop):
    for part in ("north", "south"):
        drop.fill(f"{part}_%Y%m%d.csv", DAYS, lambda moment, part=part: orders(moment, tag=part))
    drop.fill("stock_%Y%m%d.csv", DAYS[:4], undated)
    assert drop.init().files == "drop/{north,south}_{date:%Y%m%d}.*"
    assert drop.builds(6)
    assert set(drop.project.served("feed").values()) == {24}


def test_numbered_parts_are_not_hours(drop):
    for part in ("01", "02"):
        drop.fill(f"%Y%m%d_{part}.csv", DAYS, lambda moment, part=part: orders(moment, tag=part))
    feed = drop.init()
    assert (feed.files, feed.every) == ("drop/{date:%Y%m%d}_*.*", "day")


def test_two_measures_of_the_same_things_are_not_merged_on_a_guess(drop):
    for measure, size in (("cases", 1000), ("deaths", 10)):
        for day in DAYS:
            drop.write(
                f"{measure}_{day:%Y%m%d}.csv", table("region,n", [(x, size + day.day + len(x)) for x in REGIONS])
            )
    assert "two feeds or two parts" in drop.call().err
    assert drop.init(name="deaths").files == "drop/deaths_{date:%Y%m%d}.*"


def test_a_change_of_extension_is_followed_but_a_second_format_is_not_read_twice(drop):
    drop.fill("%Y%m%d.csv", DAYS[:3])
    drop.fill("%Y%m%d.csv.gz", DAYS[3:], lambda moment: gzip.compress(orders(moment).encode()))
    drop.init()
    assert drop.builds(6)
    (drop.project.root / "fullcount.yaml").unlink()
    drop.fill("%Y%m%d.csv", DAYS)
    drop.fill("%Y%m%d.tsv", DAYS, lambda moment: orders(moment).replace(",", "\t"))
    assert drop.init().files == "drop/{date:%Y%m%d}.csv"


def test_an_undated_table_has_no_partitions(drop):
    drop.write("stations.csv", undated(DAYS[0]))
    drop.write("README.md", "About")
    feed = drop.init()
    assert (feed.files, feed.every) == ("drop/stations.csv", None)


def test_yearly_files_are_the_parts_of_one_table(drop):
    drop.fill("orders_%Y.csv", moments(3, days=366 + 30, first="2021-01-01"))
    feed = drop.init()
    assert (feed.files, feed.every) == ("drop/orders_*.csv", None)


@pytest.mark.parametrize("name", ["census2012_5yr.csv", "budget_2011-12.csv", "spend_2016-17.csv", "list_2019_2.csv"])
def test_a_number_beside_a_year_is_not_always_a_month_or_a_week(drop, name):
    drop.write(name, undated(DAYS[0]))
    assert drop.init().every is None
