"""An asset's partitions, taken in key order, and the verdict that they give on the next one."""

from collections import deque
from dataclasses import replace
from datetime import timedelta
from functools import partial
from itertools import dropwhile
from typing import NamedTuple

from asset_checks.history import makeup
from asset_checks.history.band import Band
from asset_checks.history.forecast import LEAST_HISTORY
from asset_checks.history.lessons import SHORTFALLS, Holds, Lesson
from asset_checks.history.observation import Observation
from asset_checks.history.redelivery import MOST_LOST, worse_than_served
from asset_checks.history.rhythm import is_weekend
from asset_checks.history.screen import Alarm, Screen, distinct
from fullcount.periods import Cadence, Calendar
from fullcount.project.history import Compared
from fullcount.project.holiday_list import HolidayList
from fullcount.records import ROW_COUNT, Problem, Profile, Result
from fullcount.store.local import Store
from fullcount.wording import listed

_RECENT, _ALIKE = 7, 4
_FEWEST_RESENT = 10  # fewer rows may be equal by chance
_SETTLED = "The drop is small and has lasted, so it is published, and counts as normal from now on."


class Review(NamedTuple):
    problems: list[Problem]
    signals: list[str]  # those that hold it
    doubts: list[str]  # those that warn of it
    settled: list[str]  # those that would, had their finding not become the norm


class Baseline:
    """Only what is published is learnt from, so a shortfall does not become the norm by being held."""

    def __init__(self, declared: Compared, calendar: Calendar | None, store: Store) -> None:
        self._declared, self._calendar, self._store = declared, calendar, store
        self._screen, self._holds = Screen(declared.history), Holds(declared.history.small_change)
        self._holidays = HolidayList(declared.holidays, calendar.zone) if calendar and declared.holidays else None
        self._recent: deque[tuple[Result, bool]] = deque(maxlen=_RECENT)
        self._by_slot: dict[int, deque[Result]] = {}
        self._observed: tuple[Result, Observation] | None = None  # the last, whose measurements are worth keeping
        self.awaits_manifest = False
        self._by_rows: dict[str, str] = {}  # the first partition, by the digest of its rows
        self._by_part: dict[str, list[str]] = {}  # the partitions, by the digest of one of their files

    def add(self, partition: str, result: Result, lesson: Lesson) -> None:
        self.awaits_manifest = result.profile.had_manifest
        if result.profile.rows_digest:
            self._by_rows.setdefault(result.profile.rows_digest, partition)
        for digest in result.profile.part_digests.values():
            self._by_part.setdefault(digest, []).append(partition)
        if self._calendar and not self.is_holiday(partition):
            published = self._observe(partition, result)
            lesson.teach(published)
            self._screen.add(published)
            self._holds.end_with(published)
            self._recent.append((result, lesson.is_accepted))
            self._by_slot.setdefault(published.slot, deque(maxlen=_ALIKE)).append(result)

    def add_held(self, partition: str, result: Result, signals: list[str]) -> None:
        self.awaits_manifest |= result.profile.had_manifest  # the sender has started them, though this one is held
        if self._calendar and signals and not self.is_holiday(partition):
            self._holds.add(Observation(self._calendar, partition, result.rows_out), signals)

    def is_holiday(self, partition: str) -> bool:
        """Nearly every month has a public holiday, so those excuse no month."""
        if not (self._calendar and self._holidays):
            return False
        interval = self._calendar.interval(self._calendar.period_of(partition))
        first = interval.start.astimezone(self._calendar.zone).date()
        days = {Cadence.MONTH: 0, Cadence.WEEK: 7}.get(self._calendar.cadence, 1)
        return self._holidays.has_listed(interval) or any(
            self._holidays.has_public(first + timedelta(day)) for day in range(days)
        )

    def band(self, partition: str, result: Result) -> Band | None:
        if not (self._calendar and self._declared.history.volume) or self.is_holiday(partition):
            return None
        return self._screen.band(self._observe(partition, result))

    def review(self, partition: str, result: Result, served: Result | None = None, twin: str | None = None) -> Review:
        """`served` is this partition's published version, and `twin` another one with the same content."""
        wanted, precedent = self._declared.history, self._precedent(partition, served)
        problems = makeup.missing_manifest(result, served.profile.had_manifest if served else self.awaits_manifest)
        problems += self._sent_again(result, served, twin) if wanted.resent and result.rows_out else []
        if wanted.redelivery and served:
            problems += worse_than_served(result, served, partial(self._start_alike, result, served))
        vanished = makeup.vanished_segments(result, precedent)
        emptied = makeup.emptied_columns(result, precedent) if wanted.emptied_columns and wanted.values else {}
        by_column = vanished | {name: one for name, one in emptied.items() if served or not self._is_patchy(name)}
        others = [
            *by_column.values(),
            *(makeup.missing_parts(result, precedent) if wanted.volume and not served else []),
        ]
        earlier = [*(other for other, _ in self._recent), *([served] if served else [])]
        others += makeup.doubled_rows(result, earlier) if wanted.duplicates else []
        alarms = self._alarms(partition, result, served)
        holding = sorted(alarm.signal.name for alarm in alarms if alarm.holds)
        is_settled = (
            bool(holding) and not problems + others and self._holds.settle(self._observe(partition, result), alarms)
        )
        said = {"last_row"} if vanished else set()
        unsaid = [alarm for alarm in alarms if alarm.subject not in by_column and alarm.signal.name not in said]
        told = _told(unsaid, bool(problems + others))
        if is_settled:
            return Review(
                [replace(one, is_warning=True) for one in (*told, Problem(ROW_COUNT, _SETTLED))], [], [], holding
            )
        return Review(
            [*problems, *told, *others], holding, sorted(alarm.signal.name for alarm in alarms if not alarm.holds), []
        )

    def _alarms(self, partition: str, result: Result, served: Result | None) -> list[Alarm]:
        if not self._calendar:
            return []
        is_holiday = self.is_holiday(partition)
        alarms = self._screen.alarms(self._observe(partition, result), is_holiday)
        if not (alarms and served):
            return alarms
        # A correction needs no second acceptance for what the published version has too.
        before = self._screen.alarms(self._observe(partition, served), is_holiday)
        is_as_large = result.rows_out >= served.rows_out * (1 - MOST_LOST)
        known = {alarm.signal: alarm.subject for alarm in before} if is_as_large else {}
        return [
            alarm
            for alarm in alarms
            if known.get(alarm.signal) != alarm.subject and not (is_as_large and alarm.signal.name in SHORTFALLS)
        ]

    def _is_patchy(self, column: str) -> bool:
        """Say whether a column that is filled of late is often nearly empty, as one of gusts or of rain is."""
        looks = [look for other in self._screen.past() if (look := other.sketch.looks.get(column))]
        filled = list(dropwhile(lambda share: not share, (look.filled for look in looks)))
        return sum(10 * share < max(filled) for share in filled) > 1

    def _observe(self, partition: str, result: Result) -> Observation:
        assert self._calendar
        if not (self._observed and self._observed[0] is result and self._observed[1].key == partition):
            self._observed = result, Observation(self._calendar, partition, result.rows_out, result.profile.sketch)
            self._observed[1].short_before = self._holds.short_run()
            self._observed[1].held_before = list(self._holds.latest)
        return self._observed[1]

    def _sent_again(self, result: Result, served: Result | None, twin: str | None) -> list[Problem]:
        now, then = result.profile, served.profile if served else Profile()
        if twin is None and now.rows_digest != then.rows_digest and result.rows_out >= _FEWEST_RESENT:
            twin = self._by_rows.get(now.rows_digest)
        if twin is not None:
            messages = [f"{listed(list(now.parts))} is the delivery of {twin}, sent again."]
        else:  # a file that was published twice already is one that seldom changes
            messages = [
                f"{file} is a file of {self._by_part[digest][0]}, sent again."
                for file, digest in now.part_digests.items()
                if len(self._by_part.get(digest, ())) == 1
                and now.parts[file] >= _FEWEST_RESENT
                and len(self._recent) >= LEAST_HISTORY
                and digest not in then.part_digests.values()
            ]
        return [Problem(ROW_COUNT, message, acceptable=True) for message in messages[:5]]

    def _precedent(self, partition: str, served: Result | None) -> makeup.Precedent:
        if served:  # what was good enough to publish is the measure of its correction
            return makeup.Precedent([served], [served], least=1)
        recent = [result for result, _ in self._recent]
        if not self._calendar or self.is_holiday(partition):
            return makeup.Precedent(recent, [])
        now = Observation(self._calendar, partition, 0)
        # Who reports at weekends, or at night, is not known until one has been seen.
        is_unknown = is_weekend(self._calendar.cadence, now.position) or self._calendar.cadence is Cadence.HOUR
        alike = list(self._by_slot.get(now.slot, [] if is_unknown else recent))
        accepted = [result for result, is_accepted in self._recent if is_accepted]
        return makeup.Precedent(recent, [*accepted, *alike] if alike else [])

    def _start_alike(self, new: Result, served: Result, rows: int) -> bool:
        from fullcount.store.parquet import start_alike

        if not (new.artifact and served.artifact and self._store.holds(served.artifact.name)):
            return False
        return start_alike(self._store.path(new.artifact.name), self._store.path(served.artifact.name), rows)


def _told(alarms: list[Alarm], is_held: bool) -> list[Problem]:
    """Where a partition is held, weaker evidence would only distract."""
    if is_held or any(alarm.holds for alarm in alarms):
        alarms = [alarm for alarm in alarms if alarm.holds]
    return [Problem(alarm.signal.check, alarm.finding.message, True, not alarm.holds) for alarm in distinct(alarms)]
