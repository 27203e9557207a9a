"""What a report says about its own data. It is added on the way out, since it can change while the figures do not."""

import html
from collections.abc import Iterable
from functools import cache

from fullcount.edges.coverage import Coverage, Lineage, Why
from fullcount.edges.versions import Versions
from fullcount.freshness.lateness import Lateness
from fullcount.freshness.marks import behind_banner, with_banner
from fullcount.ledger.attempts import Heads
from fullcount.partitions.timeline import Timeline
from fullcount.periods import Cadence
from fullcount.project.report import COVERS, DETAILS
from fullcount.site import Site
from fullcount.wording import counted, label, listed

_MOST_AT_THE_TOP = 4


class PageNotes:
    def __init__(self, site: Site) -> None:
        self._timeline, self._heads = Timeline(site, reads_inboxes=False), Heads(site.ledger)
        self._lateness = Lateness(site, timeline=self._timeline)
        self._lineage = Lineage(self._timeline, self._heads, self._is_day_off)
        self._closed_on = cache(self._silent_weekend_days)
        self._behind = cache(Versions(self._timeline, self._heads).behind)

    def added_to(self, page: str, report: str, partition: str) -> str:
        head = self._heads[report].get(partition)
        if head and (pin := head.served):
            coverage = self._lineage.coverage(pin)
            page = page.replace(COVERS, self._summary(coverage), 1).replace(DETAILS, self._details(coverage), 1)
        origins = self._behind(report).get(partition)
        return with_banner(page, behind_banner([str(place) for place in sorted(origins)])) if origins else page

    def _summary(self, coverage: Coverage) -> str:
        spans = [
            f"{feed} from {min(keys)} to {max(keys)}" if len(keys) > 1 else f"{feed} for {min(keys)}"
            for feed, keys in sorted(coverage.feeds.items())
            if min(keys)
        ]
        covers = html.escape(f"Covers {'; '.join(spans)}. ") if spans else ""
        lost = self._left_out(coverage, _MOST_AT_THE_TOP)
        return f'<p class="covers">{covers}{f"<strong>Left out: {lost}.</strong>" if lost else ""}</p>'

    def _details(self, coverage: Coverage) -> str:
        sentences = [f"Left out: {self._left_out(coverage, None) or 'none'}."]
        for (asset, why), keys in sorted(coverage.omitted.items()):
            if why is Why.BRANCHED:
                periods = counted(len(keys), self._timeline.site.project.assets[asset].cadence or "partition")
                sentences.append(f"{asset} was skipped by its condition for {periods}. That is not lost data.")
        return f'<p class="covers">{" ".join(sentences)}</p>'

    def _left_out(self, coverage: Coverage, most: int | None) -> str:
        phrases = (
            f"{label(asset, listed(runs := self._runs(asset, keys), most or len(runs)))} ({why})"
            for (asset, why), keys in sorted(coverage.omitted.items())
            if why is not Why.BRANCHED
        )
        return html.escape("; ".join(phrases))

    def _runs(self, asset: str, keys: Iterable[str]) -> list[str]:
        """Join three or more neighbours into `FIRST to LAST`."""
        places = {key: place for place, key in enumerate(self._timeline.keys(asset))}
        runs: list[list[str]] = []
        for key in sorted(keys):
            if runs and places.get(key, -1) - 1 == places.get(runs[-1][-1]):
                runs[-1].append(key)
            else:
                runs.append([key])
        return [text for run in runs for text in ([f"{run[0]} to {run[-1]}"] if len(run) > 2 else run)]

    def _is_day_off(self, feed: str, key: str) -> bool:
        schedule = self._lateness.schedule
        if not key:
            return False
        calendar = schedule.calendar(feed)
        period = calendar.period_of(key)
        is_closed = calendar.start(period).astimezone(calendar.zone).weekday() in self._closed_on(feed)
        return is_closed or schedule.is_off(feed, period)

    def _silent_weekend_days(self, feed: str) -> set[int]:
        """Return Saturday and Sunday, if the feed has never come on them though it has had some to come on."""
        calendar, keys = self._lateness.schedule.calendar(feed), sorted(filter(None, self._heads[feed]))
        starts = [calendar.start(calendar.period_of(key)).astimezone(calendar.zone) for key in keys]
        is_known = calendar.cadence in (Cadence.HOUR, Cadence.DAY) and starts and (starts[-1] - starts[0]).days >= 14
        return {5, 6} - {start.weekday() for start in starts} if is_known else set()
