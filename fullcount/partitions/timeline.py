"""Which partitions each asset has, at one moment."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from zoneinfo import ZoneInfo

from fullcount.errors import FullcountError, UsageError
from fullcount.ledger.attempts import head_of, heads_of, key_ranges
from fullcount.partitions.windows import reach_of, window_of
from fullcount.periods import UNPARTITIONED, Cadence, Calendar, Interval, Span, interval_of
from fullcount.project.asset import Asset
from fullcount.project.feed import Feed
from fullcount.project.file_pattern import FilePattern
from fullcount.project.inputs import Input
from fullcount.site import Site
from fullcount.sources.folders.protocol import Delivered
from fullcount.sources.inbox import MANIFEST_SUFFIX, Listing, list_files, pattern_of

# A name further ahead than this is a typing error, not a forecast.
_FURTHEST_AHEAD = timedelta(days=62)


@dataclass(frozen=True)
class Deliveries:
    span: Span | None
    files: dict[str, list[Delivered]] = field(default_factory=dict)  # by partition
    notices: list[str] = field(default_factory=list)
    partition_of: Callable[[str], str | None] = lambda _: None  # of any path that the pattern matches
    outage: str = ""  # why the inbox could not be listed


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
            feed, listing, outage = self._project.settings.feeds[name], Listing(), ""
            try:
                if self._reads_inboxes and feed.files:
                    listing = list_files(self._project.root, feed, self._project.zone)
            except UsageError:
                raise
            except FullcountError as error:
                outage = f"Its inbox cannot be listed. {error}"
            self._deliveries[name] = replace(self._divided(name, feed, listing), outage=outage)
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
        return span.keys_of(span.within(start, end))

    def key(self, name: str, text: str | None) -> str:
        """Return the partition that a person means, or refuse."""
        span = self.span(self._project.asset(name).name)
        if text and name in self._on_record and head_of(self.site.ledger, name, text):
            return text  # even if the project file no longer has such a partition
        if span is None:
            if text:
                raise UsageError(f"{name} has no partitions. Leave out the partition.")
            return UNPARTITIONED
        if not text:
            raise UsageError(f"{name} has a partition for each {span.calendar.cadence}. Say which one.")
        periods = span.calendar.overlapping(interval_of(text, self._project.zone))
        if len(periods) > 1:
            raise UsageError(f"{text} covers several partitions of {name}, like {span.calendar.key(periods[0])}.")
        if periods[0] < span.periods.start or (span.closed and periods[0] >= span.periods.stop):
            raise UsageError(f"{name} has no partition {text}: that is outside its `start` and `end`.")
        return span.calendar.key(periods[0])

    def _divided(self, name: str, feed: Feed, listing: Listing) -> Deliveries:
        zone = self._project.zone
        if feed.every is None:
            return Deliveries(
                None, _with_data({UNPARTITIONED: listing.files}), [], partial(self._partition_of, feed, None)
            )
        dated = []
        for file in listing.files:
            assert file.stated_time
            moment = self._moment(feed, file.stated_time)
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
            stop = max(stop, calendar.period_at(self.now) + feed.open_period)
        span = Span(calendar, range(calendar.period_at(start), stop), closed=bool(feed.end))
        files: dict[str, list[Delivered]] = {}
        for moment, file in dated:
            if (period := calendar.period_at(moment)) in span.periods:
                files.setdefault(calendar.key(period), []).append(file)
        return Deliveries(span, _with_data(files), listing.notices, partial(self._partition_of, feed, calendar))

    def _moment(self, feed: Feed, stated: datetime) -> datetime:
        """A day is the one that its name states, whichever zone the name is written in."""
        return stated if feed.every is Cadence.HOUR else stated.replace(tzinfo=self._project.zone)

    def _partition_of(self, feed: Feed, calendar: Calendar | None, path: str) -> str | None:
        if not (feed.files and (match := pattern_of(feed).match(path))):
            return None
        try:
            zone = ZoneInfo(feed.timezone) if feed.timezone else self._project.zone
            return (
                calendar.key(calendar.period_at(self._moment(feed, FilePattern.time_of(match, zone))))
                if calendar
                else UNPARTITIONED
            )
        except ValueError:
            return None

    def _ends_on_record(self, name: str) -> list[str]:
        ends = list(self._on_record.get(name, ()))
        if UNPARTITIONED in ends:  # it once had no partitions, and that key hides the first
            keys = sorted(filter(None, heads_of(self.site.ledger, name)))
            return keys[:1] + keys[-1:]
        return ends

    def left_out(self, name: str) -> list[str]:
        """Say which periods a roll-up does not have, because an input starts or ends inside them."""
        asset, span, sentences = self._project.assets[name], self.span(name), []
        for item, upstream in self._followed(asset) if span and not asset.takes_partial_periods else ():
            assert span
            ends = {"starts": upstream.periods[:1], "ends": upstream.periods[-1:] if upstream.closed else ()}
            for verb, period in ((verb, period) for verb, periods in ends.items() for period in periods):
                own = span.calendar.period_at(upstream.calendar.start(period))
                window = window_of(item, span.calendar, own, upstream.calendar)
                is_cut = window.start < period if verb == "starts" else window.stop > period + 1
                if item.is_own_period and period in window and is_cut and own not in span.periods:
                    sentences.append(
                        f"{name} leaves out the {span.calendar.cadence} of {span.calendar.key(own)}, because "
                        f"{item.asset} {verb} inside it, on {upstream.calendar.key(period)}. "
                        f"To build it from what there is, give {name} `partial: true`."
                    )
        return sentences

    def _followed(self, asset: Asset) -> list[tuple[Input, Span]]:
        items = (item for item in asset.other_inputs if item.follows_partition)
        return [(item, span) for item in items if (span := self.span(item.asset))]

    def _derived_span(self, asset: Asset, cadence: Cadence) -> Span:
        """Return the periods for which every input has a whole window, or a part of one where that will do."""
        parents = self._followed(asset)
        weekday = next((span.calendar.weekday for _, span in parents if span.calendar.cadence is Cadence.WEEK), 0)
        calendar = Calendar(cadence, self._project.zone, weekday)
        periods = [
            _periods_from(item, calendar, span, item.allow_gaps or asset.takes_partial_periods)
            for item, span in parents
        ]
        closed_stops = [own.stop for own, (_, span) in zip(periods, parents, strict=True) if span.closed]
        stop = min(closed_stops or [max(own.stop for own in periods)])
        return Span(calendar, range(max(own.start for own in periods), stop), closed=bool(closed_stops))


def _periods_from(item: Input, own: Calendar, upstream: Span, takes_a_part: bool) -> range:
    calendar = upstream.calendar
    have = range(max(upstream.periods.start, reach_of(item, calendar).start), upstream.periods.stop)
    start, end = calendar.start(have.start), calendar.start(have.stop)
    first, stop = own.period_at(start), own.overlapping(Interval(end, end)).stop
    window = partial(window_of, item, own, upstream=calendar)
    while window(first).stop <= have.start or not (takes_a_part or item.grows or window(first).start >= have.start):
        first += 1
    if not takes_a_part:
        stop = own.period_at(end)
    while (
        stop > first and window(stop - 1).stop > have.stop and not (takes_a_part and window(stop - 1).start < have.stop)
    ):
        stop -= 1  # its last week reaches into the next month
    return range(first, stop)


def _with_data(files: dict[str, list[Delivered]]) -> dict[str, list[Delivered]]:
    return {
        key: found for key, found in files.items() if not all(file.path.endswith(MANIFEST_SUFFIX) for file in found)
    }
