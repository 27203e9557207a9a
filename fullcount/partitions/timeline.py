"""Which partitions each asset has, at one moment."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from fullcount.errors import UsageError
from fullcount.ledger.attempts import heads_of, key_ranges
from fullcount.partitions.windows import window_of
from fullcount.periods import UNPARTITIONED, Cadence, Calendar, Interval, Span, interval_of
from fullcount.project.asset import Asset
from fullcount.project.feed import Feed
from fullcount.site import Site
from fullcount.sources.inbox import Delivered, Listing, list_files

# A name further ahead than this is a typing error, not a forecast.
_FURTHEST_AHEAD = timedelta(days=62)


@dataclass(frozen=True)
class Deliveries:
    span: Span | None
    files: dict[str, list[Delivered]] = field(default_factory=dict)  # by partition
    notices: list[str] = field(default_factory=list)


class Timeline:
    """Looks at each inbox once, when it is first needed. Make a new one to look again."""

    def __init__(self, site: Site, now: datetime | None = None, *, reads_inboxes: bool = True) -> None:
        self._reads_inboxes = reads_inboxes  # without them, it goes by the ledger alone
        self.now = now or datetime.now(UTC)
        self.site, self._project = site, site.project
        self._on_record = key_ranges(site.ledger)
        self._deliveries: dict[str, Deliveries] = {}
        self._spans: dict[str, Span | None] = {}

    def deliveries(self, name: str) -> Deliveries:
        if name not in self._deliveries:
            self._deliveries[name] = self._look_at_inbox(name, self._project.settings.feeds[name])
        return self._deliveries[name]

    def span(self, name: str) -> Span | None:
        """Return None for an unpartitioned asset."""
        if name not in self._spans:
            asset = self._project.assets[name]
            if asset.cadence is None:
                self._spans[name] = None
            elif asset.kind.is_delivered:
                self._spans[name] = self.deliveries(name).span
            else:
                self._spans[name] = self._derived_span(asset, asset.cadence)
        return self._spans[name]

    def keys(self, name: str, start: datetime | None = None, end: datetime | None = None) -> list[str]:
        span = self.span(name)
        if span is None:
            return [UNPARTITIONED]
        periods = span.within(start, end)
        return span.keys[periods.start - span.periods.start :][: len(periods)]

    def key(self, name: str, text: str | None) -> str:
        """Return the partition that a person means, or refuse."""
        span = self.span(self._project.asset(name).name)
        if span is None:
            if text:
                raise UsageError(f"{name} has no partitions. Leave out the key.")
            return UNPARTITIONED
        if not text:
            raise UsageError(f"{name} has a partition for each {span.calendar.cadence}. Say which one.")
        periods = span.calendar.overlapping(interval_of(text, self._project.zone))
        if len(periods) > 1:
            raise UsageError(f"{text} covers several partitions of {name}, like {span.calendar.key(periods[0])}.")
        if periods[0] < span.periods.start or (span.closed and periods[0] >= span.periods.stop):
            raise UsageError(f"{name} has no partition {text}: that is outside its `start` and `end`.")
        return span.calendar.key(periods[0])

    def _look_at_inbox(self, name: str, feed: Feed) -> Deliveries:
        zone = self._project.zone
        listing = list_files(self._project.root, feed, zone) if self._reads_inboxes else Listing([], [])
        if feed.every is None:
            return Deliveries(None, _with_data({UNPARTITIONED: listing.files}))
        dated = []
        for file in listing.files:
            assert file.stated_time
            # A day is the one that its name states, whichever zone the name is written in.
            moment = file.stated_time if feed.every is Cadence.HOUR else file.stated_time.replace(tzinfo=zone)
            if moment > self.now + _FURTHEST_AHEAD and not feed.end:
                listing.notices.append(f"{file.path} is not loaded: its date is more than 62 days ahead.")
            else:
                dated.append((moment, file))
        # A partition stays one after its file is deleted.
        on_record = [interval_of(key, zone).start for key in self._ends_on_record(name)]
        moments = [*on_record, *(moment for moment, _ in dated)]
        start = interval_of(feed.start, zone).start if feed.start else min(moments, default=self.now)
        first_week = on_record[0] if on_record and not feed.start else start
        calendar = Calendar(feed.every, zone, first_week.astimezone(zone).weekday())
        if feed.end:
            stop = calendar.overlapping(interval_of(feed.end, zone)).stop
        else:
            stop = max(calendar.period_at(self.now), calendar.period_at(max(moments)) + 1 if moments else 0)
        span = Span(calendar, range(calendar.period_at(start), stop), closed=bool(feed.end))
        files: dict[str, list[Delivered]] = {}
        for moment, file in dated:
            if (period := calendar.period_at(moment)) in span.periods:
                files.setdefault(calendar.key(period), []).append(file)
        return Deliveries(span, _with_data(files), listing.notices)

    def _ends_on_record(self, name: str) -> list[str]:
        ends = list(self._on_record.get(name, ()))
        if UNPARTITIONED in ends:  # it once had no partitions, and that key hides the first
            keys = sorted(filter(None, heads_of(self.site.ledger, name)))
            return keys[:1] + keys[-1:]
        return ends

    def _derived_span(self, asset: Asset, cadence: Cadence) -> Span:
        """Return the periods for which every input has a whole window."""
        parents = [(item, span) for item in asset.inputs if item.follows_partition and (span := self.span(item.asset))]
        weekday = next((span.calendar.weekday for _, span in parents if span.calendar.cadence is Cadence.WEEK), 0)
        calendar = Calendar(cadence, self._project.zone, weekday)
        firsts, stops, closed_stops = [], [], []
        for item, span in parents:
            first = calendar.period_at(span.calendar.start(span.periods.start))
            end = span.calendar.start(span.periods.stop)
            if item.allow_gaps:
                stop = calendar.overlapping(Interval(end, end)).stop
            else:
                stop = calendar.period_at(end)
                while window_of(item, calendar, first, span.calendar).start < span.periods.start:
                    first += 1
            firsts.append(first)
            stops.append(stop)
            closed_stops += [stop] if span.closed else []
        return Span(calendar, range(max(firsts), min(closed_stops or [max(stops)])), closed=bool(closed_stops))


def _with_data(files: dict[str, list[Delivered]]) -> dict[str, list[Delivered]]:
    return {key: found for key, found in files.items() if not all(file.is_manifest for file in found)}
