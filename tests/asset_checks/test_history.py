import hashlib
import json
import math
import random
from zoneinfo import ZoneInfo

import pytest
from support.histories import Replayed
from support.projects import DAY, daily_feed, days, rows_csv

from fullcount.periods import Cadence, Calendar

WEEKDAYS = (1.0, 1.0, 1.0, 1.0, 0.95, 0.4, 0.3)


def feed_of(project, sizes, **settings):
    """Deliver a day for each size, from a Monday, and return the days."""
    project.declare(feeds={"orders": daily_feed(key=["id"], **settings)})
    keys = days(len(sizes))
    for day, size in zip(keys, sizes, strict=True):
        project.deliver(day, round(size))
    return keys


def held(project):
    return [day for day, state in project.states("orders").items() if state == "held"]


def weeks(count, level=1000, growth=1.0):
    return [level * WEEKDAYS[day % 7] * growth**day for day in range(7 * count)]


def test_a_short_day_is_held_with_its_figures_and_weekends_are_not(project):
    keys = feed_of(project, [*weeks(3), 1000, 600])

    called = project.call("run")

    assert held(project) == keys[-1:]
    assert "It has 600 rows, 40% short of the 1,000 expected" in called.out
    assert f"Readers still get data up to {keys[-2]}" in called.out
    assert f"fullcount accept orders {keys[-1]}" in called.out


@pytest.mark.parametrize("growth", [1.07, 0.97])
def test_a_trend_is_followed(project, growth):
    sizes = weeks(4, 2000, growth)
    sizes[24] *= 0.65
    keys = feed_of(project, sizes)

    project.build()

    assert held(project) == [keys[24]]


@pytest.mark.parametrize(
    ("sizes", "is_held"), [([900, 950, 920, 150], True), ([900, 950, 920, 600], False), ([900, 950, 100], False)]
)
def test_with_three_days_of_history_only_a_drastic_drop_is_held(project, sizes, is_held):
    keys = feed_of(project, sizes)

    project.build()

    assert held(project) == (keys[-1:] if is_held else [])


def test_a_shortfall_of_eight_days_is_held_for_eight_days(project):
    keys = feed_of(project, [*weeks(3), *(size * 0.6 for size in weeks(2)[:8]), 1000])

    project.build()

    assert held(project) == keys[21:29]


def test_growth_and_a_spike_are_not_short_loads_and_a_declared_holiday_is_not_judged(project):
    feed_of(project, [*weeks(2), 9000, 1000, 50, 1000], holidays=["2025-03-19"])

    project.build()

    assert held(project) == []


def test_an_accepted_size_becomes_a_level_against_which_later_days_are_judged_again(project):
    keys = feed_of(project, [1000] * 21 + [500, 510, 150, 490])
    project.build()
    assert held(project) == keys[21:]

    assert project.call("accept", "orders", keys[21], "--reason", "a shop closed").status == 0

    assert project.build()["orders"] == {"built": 3, "reused": 21, "held": 1}
    assert held(project) == [keys[23]]


def test_an_acceptance_made_once_sets_no_level_and_covers_only_that_content(project):
    keys = feed_of(project, [1000] * 21 + [500, 510, 520])
    project.build()
    for day in keys[21], keys[23]:
        project.call("accept", "orders", day, "--reason", "holiday", "--once")
    project.deliver(keys[23], 519)

    project.build()

    assert held(project) == keys[22:]


def test_damage_and_schema_failures_cannot_be_accepted(project):
    project.declare(feeds={"orders": daily_feed()})
    project.deliver(DAY, "id,n\na,two\n")
    project.build()

    called = project.call("accept", "orders", DAY, "--reason", "fine")

    assert (called.status, "cannot be accepted" in called.err) == (1, True)
    assert project.build() == {"orders": {"held": 1}}


@pytest.mark.parametrize("order", [[(20, 30), (0, 19)], [(25, 25), (26, 30), (10, 24), (0, 9)]])
def test_verdicts_are_the_same_however_a_backfill_is_split(project, order):
    sizes = weeks(5)[:31]
    for day in (9, 21, 22, 23, 24, 25, 28):
        sizes[day] *= 0.45
    keys = feed_of(project, sizes)

    first, last = order[0]
    project.build(first=keys[first], last=keys[last])
    assert sorted(project.states("orders")) == keys[first : last + 1]
    for first, last in order[1:]:
        project.build(first=keys[first], last=keys[last])

    assert held(project) == [keys[day] for day in (9, 21, 22, 23, 24, 25, 28)]


def test_late_files_never_unpublish_later_partitions(project):
    project.declare(feeds={"orders": daily_feed(key=["id"])})
    *earlier, last = days(22)
    project.deliver(last, 100)
    project.build()
    for day in earlier:
        project.deliver(day, 1000)

    project.build()

    assert (held(project), project.served("orders")[last]) == ([], 100)


@pytest.mark.parametrize(
    ("again", "is_held"),
    [
        (lambda text: text[: text.rindex("\n", 0, -1) + 1], True),
        (lambda text: text[:-2], True),
        (lambda text: text.replace("-7,7\n", "-7,8\n")[: len(text) * 9 // 10].rpartition("\n")[0] + "\n", True),
        (lambda text: text.replace(f"{DAY}-7,7\n", ""), False),
        (lambda text: text.replace(",199\n", ",19\n"), False),
        (lambda text: text[:-1], False),
    ],
    ids=[
        "last row lost",
        "cut in the last value",
        "a tenth lost",
        "one row removed",
        "last value corrected",
        "no line end",
    ],
)
@pytest.mark.parametrize("every", ["day", None])
def test_a_redelivery_is_compared_with_the_published_version(project, every, again, is_held):
    project.declare(feeds={"orders": daily_feed() if every else daily_feed(files="inbox/*", every=None)})
    project.deliver(DAY, 200)
    project.build()
    project.deliver(DAY, again(rows_csv(200, DAY)))

    assert project.build() == {"orders": {"held" if is_held else "built": 1}}


def test_a_redelivery_that_lacks_a_part_is_held_however_small_the_part(project):
    project.declare(feeds={"orders": daily_feed(files="inbox/{date}_*", new_files="replace")})
    project.write(f"inbox/{DAY}_north.csv", rows_csv(500))
    small = project.write(f"inbox/{DAY}_isles.csv", rows_csv(1, "x"))
    project.build()
    small.unlink()

    assert project.build() == {"orders": {"held": 1}}
    assert f"lacks inbox/{DAY}_isles.csv" in project.reasons("orders", DAY)


def shops(day, names=("north", "south", "isles"), note="x"):
    sizes = {"north": 300, "south": 200, "isles": 20}
    return "id,shop,note\n" + "".join(
        f"{day}{name}{n},{name},{note * (n % 3)}\n" for name in names for n in range(sizes[name])
    )


@pytest.mark.parametrize(
    ("last", "reason"),
    [
        (lambda day: shops(day, ["north", "south"]), "no rows for shop 'isles'"),
        (lambda day: shops(day, note=""), "The column note is empty on every row"),
        (lambda day: shops(days(1)[0]), f"is the delivery of {days(1)[0]}, sent again"),
        (lambda day: shops(day) + shops(day).partition("\n")[2], "520 of its 1,040 rows are duplicates"),
    ],
)
def test_something_usual_that_is_missing_or_twice_there_holds_the_day(project, last, reason):
    columns = dict.fromkeys(["id", "shop", "note"], "text")
    project.declare(feeds={"orders": daily_feed(columns=columns, segments=["shop"])})
    *earlier, day = days(4)
    for key in earlier:
        project.deliver(key, shops(key))
    project.deliver(day, last(day))

    project.build()

    assert held(project) == [day]
    assert reason in project.reasons("orders", day)


def test_a_segment_that_never_reports_at_weekends_is_not_missed_then(project):
    project.declare(feeds={"orders": daily_feed(columns={"id": "text", "shop": "text"}, segments=["shop"])})
    for number, day in enumerate(days(15)):
        project.deliver(day, shops(day, ["north", "south"]) if number % 7 > 4 else shops(day))

    assert project.build() == {"orders": {"built": 15}}


def test_a_manifest_is_believed_and_a_feed_that_has_had_one_waits_for_it(project):
    keys = feed_of(project, [10, 10, 10, 10])
    digest = hashlib.sha256(rows_csv(10, keys[0]).encode()).hexdigest()
    for day, stated in zip(keys, [{"rows": 10, "sha256": digest}, {"rows": 11}, {"sha256": digest}], strict=False):
        project.deliver(day, json.dumps(stated), suffix="csv.manifest.json")

    project.build()

    assert "has 10 rows, and its manifest states 11" in project.reasons("orders", keys[1])
    assert "not the file that was sent" in project.reasons("orders", keys[2])
    assert "waits for its manifest" in project.reasons("orders", keys[3])
    project.deliver(keys[3], '{"rows": 10}', suffix="csv.manifest.json")
    project.build()
    assert held(project) == keys[1:3]


def false_alarms(cadence, size_of, periods, feeds):
    calendar, alarms = Calendar(cadence, ZoneInfo("Europe/London")), 0
    for seed in range(feeds):
        chance, feed = random.Random(seed), Replayed(calendar)
        first = calendar.period_of("2025-03-03") + seed
        for period in range(first, first + periods):
            alarms += feed.holds(period, size_of(calendar.start(period).astimezone(calendar.zone), chance))
    return alarms / (periods * feeds)


def counts_around(mean, chance, noise):
    return max(1, round(chance.gauss(mean, math.sqrt(mean)) * chance.lognormvariate(0, noise)))


@pytest.mark.parametrize(("mean", "noise"), [(8, 0), (40, 0), (5000, 0.03), (5000, 0.1), (5000, 0.4)])
def test_small_and_noisy_daily_feeds_rarely_raise_a_false_alarm(mean, noise):
    def size_of(moment, chance):
        return counts_around(mean * WEEKDAYS[moment.weekday()], chance, noise)

    assert false_alarms(Cadence.DAY, size_of, periods=90, feeds=20) < 0.004


def test_an_hourly_feed_is_not_held_at_night_at_weekends_or_when_clocks_change():
    def size_of(moment, chance):
        return counts_around(2000 * WEEKDAYS[moment.weekday()] * (1 if 7 <= moment.hour < 20 else 0.06), chance, 0.05)

    assert false_alarms(Cadence.HOUR, size_of, periods=24 * 35, feeds=2) < 0.002


@pytest.mark.parametrize(
    "factor",
    [
        lambda day: 0.1 if day == 0 else 1,
        lambda day: 2 if day >= 4 else 1,
        lambda day: 3 if day == 4 else 1,
        lambda day: 2 if 20 <= day < 26 else 1,
        lambda day: 1.1 ** min(day, 21),
    ],
    ids=["a partial first day", "an early step up", "an early spike", "a surge that ends", "growth that stops"],
)
@pytest.mark.parametrize("start", [0, 3, 4, 5, 6])  # a spike on the first weekend would pass for the pattern
def test_no_kind_of_growth_makes_the_ordinary_days_after_it_look_short(factor, start):
    calendar = Calendar(Cadence.DAY, ZoneInfo("UTC"))
    feed, first = Replayed(calendar), calendar.period_of("2025-03-03") + start
    for day in range(45):
        rows = round(2000 * WEEKDAYS[(start + day) % 7] * factor(day)) + day % 5  # equal counts would be a ceiling
        assert not feed.holds(first + day, rows), (day, feed.said)


def test_a_feed_that_is_nearly_idle_at_weekends_is_not_held_on_its_first(project):
    feed_of(project, [1000] * 5 + [90, 80, 1000])

    assert project.build() == {"orders": {"built": 8}}


def test_a_feed_that_has_settled_after_wild_growth_is_judged_by_its_calm_week(project):
    chance = random.Random(0)
    wild = [50 * 1.1**day * chance.lognormvariate(0, 0.2) for day in range(21)]
    keys = feed_of(project, [*wild, *range(3011, 3020), 2001])

    project.build()

    assert held(project) == keys[-1:]


def verdicts(cadence, history, later, accepted=None):
    """Return whether each of the later sizes is held. `accepted` is a size that comes between the two."""
    calendar = Calendar(cadence, ZoneInfo("Europe/London"))
    feed, period = Replayed(calendar), calendar.period_of("2025-03-03")
    for at, rows in enumerate([*history, *filter(None, [accepted])]):
        assert feed.holds(period, rows, accept=True) == (at == len(history))
        period += 1
    return [feed.holds(period + offset, rows) for offset, rows in enumerate(later)]


HISTORIES = [(Cadence.MONTH, 4), (Cadence.WEEK, 3), (Cadence.WEEK, 9), (Cadence.DAY, 14), (Cadence.HOUR, 400)]


@pytest.mark.parametrize(("cadence", "known"), HISTORIES)
def test_a_shortfall_that_outlasts_the_history_stays_held(cadence, known):
    assert all(verdicts(cadence, [1000 + at % 3 * 10 for at in range(known)], [500] * 3 * known))


@pytest.mark.parametrize(("cadence", "known"), HISTORIES)
def test_an_accepted_drop_does_not_excuse_the_next(cadence, known):
    later = [510, 250, 505, 495, 250, 500, 500, 505, 495, 250]

    assert verdicts(cadence, [1000] * known, later, accepted=500) == [rows == 250 for rows in later]
