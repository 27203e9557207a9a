"""Each signal on a history of weeks: what it holds, what it says, and the harmless changes that it lets pass."""

import random
import re
from datetime import timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from support.histories import DAILY, MONDAY, Replayed, after_weeks, changed, sales, without

from asset_checks.history.screen import SIGNALS
from fullcount.periods import Cadence, Calendar


def estimate(said):
    return int(re.search(r"About ([\d,]+) rows are probably missing", said)[1].replace(",", ""))


def held_days(sizes, **settings):
    feed = Replayed(**settings)
    return [day for day, rows in enumerate(sizes) if feed.holds(MONDAY + day, round(rows))]


def noisy(count, level=3000, noise=0.03, seed=0):
    chance = random.Random(seed)
    return [chance.gauss(level, level * noise) for _ in range(count)]


@pytest.mark.parametrize(
    ("lose", "words"),
    [
        (lambda day: day[:-50], r"No rows after 19:\d\d in the column at, where recent partitions run to 19:5\d\."),
        (lambda day: day[50:], r"No rows before 08:\d\d in the column at, where recent partitions start at 08:0\d\."),
        (lambda day: without(day, 400, 450), r"No rows between 1\d:\d\d and 1\d:\d\d"),
        (lambda day: day.filter(pc.field("shop") != "isles"), r"No rows have shop 'isles'"),
    ],
    ids=["end", "start", "hole", "sender"],
)
def test_a_loss_far_inside_the_counts_noise_is_held_with_its_place_and_its_size(lose, words):
    feed, period = after_weeks()
    whole = sales(period)

    assert feed.holds(period, lose(whole))
    assert re.match(words, feed.said), feed.said
    assert estimate(feed.said) == pytest.approx(len(whole) - len(lose(whole)), rel=0.5)
    assert not feed.holds(period + 1, sales(period + 1))


def clock_number(day):
    return pc.add(pc.multiply(pc.hour(day["at"]), 100), pc.minute(day["at"]))


def names(day):
    chance = np.random.default_rng(len(day))
    return sorted("".join(word) for word in chance.choice(list("aeioubdfgklmnprst"), (len(day), 6)))


@pytest.mark.parametrize(
    "order",
    [
        clock_number,
        lambda day: pc.strftime(day["at"], "%H:%M"),
        lambda day: pc.multiply(day["at"].cast(pa.int64()), 1000),
        lambda day: day["at"].cast(pa.time32("s")),
        names,
        lambda day: np.sort(day["amount"])[::-1],
        lambda day: np.sort(np.arange(len(day)) % 150),
    ],
    ids=["1942", "19:42", "milliseconds", "time of day", "names", "falling amounts", "numbers of shops"],
)
@pytest.mark.parametrize("lose", [lambda day: day[:-120], lambda day: without(day, 400, 520)], ids=["end", "hole"])
def test_whatever_the_file_is_sorted_by_shows_a_lost_stretch(order, lose):
    def table_of(period):
        return pa.table({"by": order(sales(period))})

    feed, period = after_weeks(table_of)

    assert feed.holds(period, lose(table_of(period)))
    assert re.search("in the column by,|by runs from", feed.said)


def test_lost_hours_are_seen_in_a_shuffled_file():
    def shuffled(day):
        return day.take(np.random.default_rng(0).permutation(len(day)))

    feed, period = after_weeks(lambda period: shuffled(sales(period)))

    assert feed.holds(period, shuffled(without(sales(period), 300, 380)))


@pytest.mark.parametrize("hours", [(7, 19), (9, 21)])
def test_new_opening_hours_that_lose_no_rows_are_no_loss(hours):
    feed, period = after_weeks()

    assert not any(feed.holds(later, sales(later, hours=hours)) for later in range(period, period + 10)), feed.said


def test_shorter_hours_on_sundays_are_learnt():
    after_weeks(lambda period: sales(period, *((400, 0.1, (11, 16)) if period % 7 == 0 else ())), days=60)


def test_a_change_of_the_senders_clocks_is_no_loss_in_the_weeks_after_it_either():
    def day(period):
        return sales(period, hours=(9, 21) if period >= MONDAY + 41 else (8, 20))

    after_weeks(day, days=64)


def by_shop(period, order=("south", "isles", "north", "west", "east")):
    day = sales(period, 3000)
    return pa.concat_tables(day.filter(pc.field("shop") == shop) for shop in order)


@pytest.mark.parametrize(
    ("lose", "shop"), [(lambda day: day[:-200], "east"), (lambda day: without(day, 100, 500), "south")]
)
def test_part_of_one_senders_rows_is_missed_where_the_file_lists_them_together(lose, shop):
    feed, period = after_weeks(lambda period: by_shop(period).drop_columns("at"))
    whole = by_shop(period).drop_columns("at")

    assert feed.holds(period, lose(whole)) and f"rows for shop '{shop}', where" in feed.said
    assert estimate(feed.said) == pytest.approx(len(whole) - len(lose(whole)), rel=0.5)


def test_a_sender_that_was_accepted_as_smaller_may_stay_so():
    feed, first = after_weeks(by_shop, volume=False)
    smaller = [by_shop(period) for period in range(first, first + 10)]
    smaller = [day.filter(pc.or_(pc.not_equal(day["shop"], "east"), pc.less(day["units"], 15))) for day in smaller]

    assert feed.holds(first, smaller[0], accept=True)
    assert not any(feed.holds(first + at, day) for at, day in enumerate(smaller) if at), feed.said


def test_a_sender_that_grows_makes_no_other_look_short():
    feed, period = after_weeks(by_shop)
    day = by_shop(period)

    assert not feed.holds(period, pa.concat_tables([day, *[day.filter(pc.field("shop") == "east")] * 3])), feed.said


def test_a_lost_page_is_seen_in_a_file_that_is_sorted_by_text_of_few_values():
    feed, period = after_weeks(lambda period: sales(period, 3000).sort_by("shop"), rosters=False)

    assert feed.holds(period, without(sales(period, 3000).sort_by("shop"), 900, 1300))
    assert "Few rows between" in feed.said


def test_a_renamed_sender_is_no_loss():
    feed, period = after_weeks()
    day = sales(period)

    assert not feed.holds(period, changed(day, shop=pc.replace_substring(day["shop"], "west", "w2")))


def test_a_sender_that_only_reports_on_working_days_is_missed_only_then():
    def table_of(period, is_off=False):
        is_off |= period % 7 in (6, 0)
        return sales(period).filter(pc.field("shop") != ("west" if is_off else ""))

    feed, monday = after_weeks(table_of)

    assert feed.holds(monday, table_of(monday, is_off=True))


def test_the_days_on_which_clocks_change_are_whole():
    calendar = Calendar(Cadence.DAY, ZoneInfo("Europe/London"))
    for first in "2025-02-10", "2025-09-10":
        feed = Replayed(calendar)
        for period in range(calendar.period_of(first), calendar.period_of(first) + 55):
            start, end = calendar.start(period), calendar.start(period + 1)
            hours = [start + timedelta(hours=hour) for hour in range((end - start) // timedelta(hours=1))]
            assert not feed.holds(period, {"at": hours * 3, "gauge": sorted("abc" * len(hours))}), feed.said


def test_months_of_different_lengths_are_whole_and_a_missing_last_week_is_not():
    calendar = Calendar(Cadence.MONTH, ZoneInfo("UTC"))
    feed, first = Replayed(calendar), calendar.period_of("2023-03-01")

    def month(period, lost=0):
        start, end = calendar.start(period).date(), calendar.start(period + 1).date()
        return {"day": [start + timedelta(day) for day in range((end - start).days - lost) for _ in range(10)]}

    assert not any(feed.holds(period, month(period)) for period in range(first, first + 26)), feed.said
    assert feed.holds(first + 26, month(first + 26, lost=4))
    assert "No rows after 2025-05-27 in the column day, where recent partitions run to 2025-05-31" in feed.said


def numbered(spell=int, restarts=False, skips=0.0):
    last = 0

    def table_of(period):
        nonlocal last
        steps = 1 + (np.random.default_rng(period).random(len(sales(period))) < skips)
        numbers = steps.cumsum() + (0 if restarts else last)
        last = numbers[-1]
        return pa.table({"id": [spell(number) for number in numbers.tolist()]})

    return table_of


@pytest.mark.parametrize("spell", [int, "INV-{:07}".format])
@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize(
    ("lose", "words"),
    [(lambda day: without(day, 500, 505), "lacks 5 numbers"), (lambda day: day[5:], "id starts at")],
    ids=["inside", "between"],
)
def test_five_rows_missing_from_a_running_number_are_held(spell, restarts, lose, words):
    table_of = numbered(spell, restarts)
    feed, period = after_weeks(table_of)

    assert feed.holds(period, lose(table_of(period)))
    assert words in feed.said and estimate(feed.said) == 5
    assert not feed.holds(period + 1, table_of(period + 1))


@pytest.mark.parametrize("jumps_at", [0, 500, -1])
def test_a_jump_that_is_wider_than_a_partition_is_no_loss(jumps_at):
    table_of = numbered()
    feed, period = after_weeks(table_of)
    numbers = table_of(period)["id"].to_numpy().copy()
    numbers[jumps_at:] += 5 * len(numbers)

    assert not feed.holds(period, pa.table({"id": numbers})), feed.said


def test_a_running_number_that_skips_by_nature_is_held_only_for_far_more():
    table_of = numbered(skips=0.02)
    feed, period = after_weeks(table_of, days=50)

    assert feed.holds(period, without(table_of(period), 300, 360))


def test_one_row_cut_from_a_grid_is_held_though_single_rows_do_go_missing():
    def grid(period):
        rows = [{"place": place, "hour": hour, "reading": period + hour} for place in "abc" for hour in range(24)]
        return pa.Table.from_pylist(rows[:30] + rows[31:] if period - MONDAY in (7, 8, 10) else rows)

    feed, period = after_weeks(grid, days=42)

    assert feed.holds(period, grid(period)[:-1])
    assert "Its last row has hour '22', where the last 42 partitions ended with '23'" in feed.said
    assert not feed.holds(period + 1, without(grid(period + 1), 10, 11)), feed.said


def test_one_reading_missing_from_a_log_is_a_warning_and_two_are_held():
    def log(period):
        return pa.table({"at": [DAILY.start(period) + timedelta(hours=hour) for hour in range(24)]})

    feed, period = after_weeks(log)

    assert feed.holds(period, without(log(period), 9, 11))
    assert not feed.holds(period + 1, without(log(period + 1), 9, 10))
    assert "No rows between 08:00 and 10:00" in feed.said


def test_the_signals_share_one_budget():
    assert sum(signal.share for signal in SIGNALS) == pytest.approx(1)


def test_one_row_less_in_a_table_of_fixed_size_is_a_warning():
    feed, period = after_weeks(lambda period: 850)

    assert not feed.holds(period, 849)
    assert "It has 849 rows, 0.1% short of the 850 expected" in feed.said


def test_the_band_follows_the_feeds_own_steadiness():
    assert held_days([850] * 35 + [833]) == [35]
    assert held_days([*noisy(35, 50_000, 0.005), 47_500]) == [35]
    assert held_days([*noisy(35, 50_000, 0.1), 42_500]) == []


def test_a_loss_within_the_tolerance_is_not_reported():
    assert held_days([850] * 35 + [800, 700], tolerance="10%") == [36]


def test_a_count_on_an_export_limit_is_held_and_one_beside_it_is_not():
    assert held_days([*noisy(44, 5500, 0.05), 5003, 5000]) == [45]


def test_a_feed_that_grows_into_a_ceiling_is_held_there():
    sizes = [min(rows * 1.01**day, 4321) for day, rows in enumerate(noisy(50))]

    assert held_days(sizes) == [day for day, rows in enumerate(sizes) if rows == 4321][2:] != []


def test_a_new_ceiling_below_the_usual_size_is_held_and_never_becomes_the_norm():
    sizes = [min(rows, 2940) if day >= 40 else rows for day, rows in enumerate(noisy(70))]

    assert held_days(sizes) == [day for day, rows in enumerate(sizes) if rows == 2940][2:] != []


@pytest.mark.parametrize("seed", range(5))
def test_a_modest_shortfall_that_lasts_is_held_until_it_ends(seed):
    sizes = [rows * (0.87 if 40 <= day < 52 else 1) for day, rows in enumerate(noisy(56, seed=seed))]

    assert set(range(44, 52)) <= set(held_days(sizes)) <= set(range(40, 53))


def test_a_slow_leak_is_not_learnt_as_a_trend():
    held = held_days([rows * 0.99 ** max(day - 45, 0) for day, rows in enumerate(noisy(100))])

    assert 45 < held[0] < 62 and held[-30:] == list(range(70, 100))


def test_a_small_change_that_lasts_is_held_twice_and_is_then_the_norm():
    assert held_days([850] * 35 + [820] * 20 + [790]) == [35, 36, 55]
    assert held_days([850] * 35 + [820] * 5, small_change=0) == list(range(35, 40))


def test_a_new_saturday_timetable_is_held_on_two_saturdays():
    assert held_days([(650 if day > 35 else 770) if day % 7 == 5 else 980 for day in range(100)]) == [40, 47]


def test_evidence_too_weak_for_a_hold_is_a_warning():
    feed = Replayed()
    for day, rows in enumerate(noisy(40)):
        feed.holds(MONDAY + day, round(rows))

    assert not feed.holds(MONDAY + 40, feed.band(MONDAY + 40).least)
    assert [problem.is_warning for problem in feed.review.problems] == [True]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda day: {"amount": pc.multiply(day["amount"], 100)}, "times as large as before"),
        (lambda day: {"amount": pc.divide(day["amount"], 2.2)}, "times smaller than before"),
        (lambda day: {"amount": np.zeros(len(day))}, "amount is zero on 100% of rows, against 0% before"),
        (lambda day: {"amount": pc.negate(day["amount"])}, "amount is negative on 100% of rows"),
        (lambda day: {"amount": np.full(len(day), 400.0)}, "amount has one and the same value on 100% of rows"),
        (lambda day: {"item": pc.if_else(np.arange(len(day)) % 2 == 0, day["item"], None)}, "item is empty on 50%"),
        (lambda day: {"units": day["amount"], "amount": day["units"]}, "amount and units seem to be swapped"),
        (lambda day: {"shop": day["item"], "item": day["shop"]}, "item and shop seem to be swapped"),
    ],
    ids=["cents", "kilograms", "zeroed", "negated", "stuck", "half empty", "numbers swapped", "texts swapped"],
)
def test_a_gross_change_of_values_fails_the_values_check_for_as_long_as_it_lasts(change, words):
    feed, period = after_weeks()

    for later in range(period, period + 4):
        assert feed.holds(later, changed(sales(later), **change(sales(later)))), (later - period, words)
        (problem,) = (problem for problem in feed.review.problems if problem.check == "values")
        assert words in problem.message


def test_a_column_that_is_a_little_empty_on_some_days_is_held_when_half_is_gone():
    def day(period, empty=None):
        table, chance = sales(period), np.random.default_rng(period)
        is_kept = chance.random(len(table)) > (empty or min(chance.exponential(0.04), 0.15))
        wide = {f"extra_{at}": table["units"] for at in range(14)}
        return changed(table, amount=pc.if_else(is_kept, table["amount"], None), **wide)

    feed, period = after_weeks(day)

    assert feed.holds(period, day(period, 0.5)) and "amount is empty" in feed.said


def test_a_new_unit_on_a_monday_is_not_measured_against_a_quiet_sunday():
    def day(period, unit=1):
        table = sales(period)
        return changed(table, amount=pc.multiply(table["amount"], unit * (0.3 if (period - MONDAY) % 7 == 6 else 1)))

    feed, period = after_weeks(day)

    assert feed.holds(period, day(period, 100)) and re.search(r"about (9\d|1[01]0) times", feed.said)


def test_columns_of_the_calendar_change_no_unit():
    def table_of(period):
        day, count = DAILY.start(period + 280), len(sales(period))
        parts = {"month": day.month, "day": day.day, "week": day.isocalendar().week, "weekday": day.weekday()}
        return {name: [value] * count for name, value in parts.items()}

    after_weeks(table_of, days=40)


def test_five_hundred_columns_are_not_five_hundred_chances_of_a_false_alarm():
    def wide(period):
        chance = np.random.default_rng(period)
        values = chance.lognormal(chance.normal(0, 0.2, (500, 1)), 1, (500, 60)) * (chance.random((500, 60)) < 0.7)
        return pa.table({f"c{at}": column for at, column in enumerate(values)})

    feed, period = after_weeks(wide, days=40)

    assert feed.holds(period, changed(wide(period), c77=pc.multiply(wide(period)["c77"], 1000)))


@pytest.mark.parametrize(
    ("new", "worse"),
    [
        (lambda period: sales(period, 900, hours=(8, 18)), lambda day: day[:-90]),
        (
            lambda period: sales(period).filter(pc.field("shop") != "west"),
            lambda day: day.filter(pc.field("shop") != "isles"),
        ),
        (
            lambda period: changed(sales(period), amount=pc.multiply(sales(period)["amount"], 100)),
            lambda day: changed(day, amount=pc.multiply(day["amount"], 100)),
        ),
    ],
    ids=["earlier closing", "a shop closed", "cents"],
)
def test_an_acceptance_teaches_the_signal_that_fired_and_excuses_no_more(new, worse):
    feed, period = after_weeks()

    assert feed.holds(period, new(period), accept=True)
    assert not any(feed.holds(later, new(later)) for later in range(period + 1, period + 12)), feed.said
    assert feed.holds(period + 12, worse(new(period + 12)))


@pytest.mark.parametrize(
    ("setting", "spoil"),
    [
        ("gaps", lambda day: day[:-50]),
        ("rosters", lambda day: day.filter(pc.field("shop") != "isles")),
        ("values", lambda day: changed(day, amount=np.zeros(len(day)))),
    ],
)
def test_each_family_of_signals_can_be_switched_off(setting, spoil):
    feed, period = after_weeks(**{setting: False})

    assert not feed.holds(period, spoil(sales(period)))
