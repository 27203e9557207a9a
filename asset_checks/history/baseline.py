"""A feed's published partitions, taken in key order, and the verdict that they give on the next one."""

from collections import deque
from functools import partial

from asset_checks.history import makeup
from asset_checks.history.redelivery import MOST_LOST, worse_than_served
from asset_checks.history.volume import LEAST_HISTORY, Band, Volume, is_weekend, slot_of
from fullcount.periods import Cadence, Calendar, interval_of
from fullcount.project.history import Compared
from fullcount.records import ROW_COUNT, Problem, Profile, Result
from fullcount.store.local import Store
from fullcount.wording import counted, listed

_RECENT, _ALIKE = 7, 4
_FEWEST_RESENT = 10  # fewer rows may be equal by chance


class Baseline:
    """Only what is published is ever added, so a shortfall that lasts does not become the norm."""

    def __init__(self, feed: Compared, calendar: Calendar | None, store: Store) -> None:
        self._feed, self._calendar, self._store = feed, calendar, store
        self._volume = Volume(calendar, feed.history.tolerance) if calendar else None
        self._recent: deque[tuple[Result, bool]] = deque(maxlen=_RECENT)
        self._by_slot: dict[tuple[int, int], deque[Result]] = {}
        self._holidays: set[int] = set()
        self.awaits_manifest = False
        self._by_rows: dict[str, str] = {}  # the first partition, by the digest of its rows
        self._by_part: dict[str, list[str]] = {}  # the partitions, by the digest of one of their files
        if calendar:
            for day in feed.holidays:
                self._holidays.update(calendar.overlapping(interval_of(day, calendar.zone)))

    def add(self, partition: str, result: Result, is_new_level: bool) -> None:
        self.awaits_manifest = result.profile.had_manifest
        if result.profile.rows_digest:
            self._by_rows.setdefault(result.profile.rows_digest, partition)
        for digest in result.profile.part_digests.values():
            self._by_part.setdefault(digest, []).append(partition)
        if self._calendar and self._volume and (period := self._calendar.period_of(partition)) not in self._holidays:
            self._volume.add(period, result.rows_out, is_new_level)
            self._recent.append((result, is_new_level))
            self._by_slot.setdefault(slot_of(self._calendar, period), deque(maxlen=_ALIKE)).append(result)

    def band(self, partition: str) -> Band | None:
        if not (self._calendar and self._volume and self._feed.history.volume):
            return None
        period = self._calendar.period_of(partition)
        return None if period in self._holidays else self._volume.band(period)

    def problems(self, partition: str, result: Result, served: Result | None, twin: str | None) -> list[Problem]:
        """`served` is this partition's published version, and `twin` another one with the same content."""
        wanted, precedent = self._feed.history, self._precedent(partition, served)
        problems = makeup.missing_manifest(result, served.profile.had_manifest if served else self.awaits_manifest)
        problems += self._sent_again(result, served, twin) if wanted.resent and result.rows_out else []
        if wanted.redelivery and served:
            problems += worse_than_served(result, served, partial(self._start_alike, result, served))
        # A correction of about the published size needs no second acceptance.
        is_as_served = served and result.rows_out >= served.rows_out * (1 - MOST_LOST)
        if (band := self.band(partition)) and result.rows_out < band.least and not is_as_served:
            message = (
                f"It has {counted(result.rows_out, 'row')}, {1 - result.rows_out / band.expected:.0%} short of the "
                f"{band.expected:,.0f} expected from {band.basis} (at least {band.least:,.0f} would pass)."
            )
            problems.append(Problem(ROW_COUNT, message, acceptable=True))
        problems += makeup.vanished_segments(result, precedent)
        problems += makeup.missing_parts(result, precedent) if wanted.volume and not served else []
        problems += makeup.emptied_columns(result, precedent) if wanted.emptied_columns else []
        earlier = [*(other for other, _ in self._recent), *([served] if served else [])]
        return problems + (makeup.doubled_rows(result, earlier) if wanted.duplicates else [])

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
        if not self._calendar or (period := self._calendar.period_of(partition)) in self._holidays:
            return makeup.Precedent(recent, [])
        slot = slot_of(self._calendar, period)
        # Who reports at weekends, or at night, is not known until one has been seen.
        is_unknown = is_weekend(slot) or self._calendar.cadence is Cadence.HOUR
        alike = list(self._by_slot.get(slot, [] if is_unknown else recent))
        accepted = [result for result, is_new_level in self._recent if is_new_level]
        return makeup.Precedent(recent, [*accepted, *alike] if alike else [])

    def _start_alike(self, new: Result, served: Result, rows: int) -> bool:
        from fullcount.store.parquet import start_alike

        if not (new.artifact and served.artifact and self._store.holds(served.artifact.name)):
            return False
        return start_alike(self._store.path(new.artifact.name), self._store.path(served.artifact.name), rows)
