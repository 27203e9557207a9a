"""What the status page shows of one asset: a calendar of its partitions, and their rows against the expected band."""

from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from fullcount.freshness.lateness import Lateness
from fullcount.freshness.marks import Freshness
from fullcount.freshness.phrases import overdue_since
from fullcount.ledger.attempts import attempts_by_id, heads_of
from fullcount.ledger.backtests import Backtested, last_backtest
from fullcount.periods import UNPARTITIONED, Cadence
from fullcount.project.asset import Asset
from fullcount.records import Attempt, Head, Status
from fullcount.secrecy import without_secrets
from fullcount.site import Site
from fullcount.wording import counted, label

LATE, MISSING, WARNED = "late", "missing", "warned"
_LABEL_WEEKS = 2  # the width of a month's name


class Cell(NamedTuple):
    partition: str
    state: str  # a Status, or late, missing or warned
    text: str
    rows: int | None = None
    expected: int | None = None
    least: int | None = None


@dataclass(frozen=True)
class Card:
    asset: Asset
    freshness: Freshness
    lateness: str  # in words
    cells: list[Cell]
    first_weekday: int | None  # of a daily asset's first cell; Monday is 0
    backtest: Backtested | None

    @property
    def weeks(self) -> list[tuple[str, list[Cell | None]]]:
        """Return a daily asset's cells by week, each with the name of the month that starts in it."""
        days: list[Cell | None] = [*[None] * (self.first_weekday or 0), *self.cells]
        weeks = [days[start : start + 7] for start in range(0, len(days), 7)]
        dates = [[date.fromisoformat(cell.partition) for cell in week if cell] for week in weeks]
        firsts = [next((day for day in week if day.day == 1), None) for week in dates]
        months = [f"{day:%Y}" if day and day.month == 1 else f"{day:%b}" if day else "" for day in firsts]
        if dates and dates[0] and not any(months[:_LABEL_WEEKS]):
            months[0] = f"{dates[0][0]:%b}"
        return list(zip(months, weeks, strict=True))

    @property
    def most_rows(self) -> int:
        return max((n for cell in self.cells for n in (cell.rows, cell.expected) if n), default=0)


def card_of(site: Site, lateness: Lateness, freshness: Freshness, most: int) -> Card:
    """It has the last `most` partitions."""
    asset, schedule = site.project.assets[freshness.asset], lateness.schedule
    heads, span = heads_of(site.ledger, asset.name), schedule.timeline.span(asset.name)
    periods = range(schedule.periods(asset.name).start, span.periods.stop)[-most:] if span else range(0)
    keys = {span.calendar.key(period): period for period in periods} if span else {UNPARTITIONED: 0}
    shown = (heads[key] for key in keys if key in heads)
    has_band = asset.kind.is_delivered or getattr(asset.spec, "has_history", False)
    ids = (head.attempt_id for head in shown if has_band or head.status != Status.PUBLISHED)
    attempts = attempts_by_id(site.ledger, ids)
    overdue = lateness.overdue(asset.name)
    late = {debt.partition if span else UNPARTITIONED for debt in overdue}
    cells = []
    for key, period in keys.items():
        name = label(asset.name, key)
        if head := heads.get(key):
            cells.append(_cell(head, attempts.get(head.attempt_id), key in late))
        elif span and asset.name in lateness.watched and schedule.is_off(asset.name, period):
            cells.append(Cell(key, Status.ABSENT, f"{name}: a day off"))
        else:
            state = LATE if key in late else MISSING
            cells.append(Cell(key, state, f"{name}: {state}"))
    is_daily = span and periods and span.calendar.cadence is Cadence.DAY
    weekday = span.calendar.start(periods[0]).astimezone(site.project.zone).weekday() if span and is_daily else None
    words = overdue_since([freshness.awaited], site.project.zone) if freshness.awaited and freshness.is_late else ""
    return Card(asset, freshness, words, cells, weekday, last_backtest(site.ledger, asset.name) if span else None)


def _cell(head: Head, attempt: Attempt | None, is_late: bool) -> Cell:
    state = LATE if is_late and head.status in (Status.PUBLISHED, Status.WAITING) else head.status
    state = WARNED if state == Status.PUBLISHED and head.warnings else state
    rows = attempt.result.rows_out if attempt and head.status == Status.HELD else head.served_rows
    size = f", {counted(rows, 'row')}" if rows else ""
    reasons = without_secrets(" ".join([*(attempt.reasons if attempt else ()), *head.warnings.splitlines()]))
    words = "published with a warning" if state == WARNED else state
    text = f"{label(head.asset, head.partition)}: {words}{size}. {reasons}"
    evidence = attempt.evidence if attempt else {}
    return Cell(head.partition, state, text.strip(), rows, evidence.get("expected_rows"), evidence.get("least_rows"))
