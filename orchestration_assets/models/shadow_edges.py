"""Which candidate is the challenger, and on which rows it is judged."""

from itertools import count, islice

from fullcount.edges.pins import Pinner, Unready
from fullcount.edges.waits import Ruling
from fullcount.ledger.attempts import heads_of
from fullcount.partitions.timeline import Timeline
from fullcount.project.asset import Asset
from fullcount.project.stages import Companion
from fullcount.records import Attempt, Pinned, Status
from fullcount.releases.candidates import passed_candidate
from fullcount.releases.challengers import LIVE_AFTER, Seated, is_turned_down, seated
from fullcount.releases.managed import managed
from fullcount.releases.requests import is_outdated
from orchestration_assets.models.release_edges import as_before
from orchestration_assets.protocol.permission import Permission
from orchestration_assets.protocol.supply import DeclaredInputs, Supplied, Supply


class ChallengerSupply(DeclaredInputs):
    """The newest candidate that has passed, once the last challenger has had its verdict."""

    def __init__(self, timeline: Timeline, asset: Asset, pinner: Pinner) -> None:
        super().__init__(pinner)
        self._site, self._model = timeline.site, asset.declared_name

    def pin(self, partition: str) -> Supplied | Unready:
        site, model = self._site, self._model
        last = seated(site, model)
        if last and not (last.has_lapsed or is_turned_down(site, model, last.candidate.files.digest)):
            return as_before(last.attempt)
        if (candidate := passed_candidate(site, model)) and is_outdated(site, model, candidate):
            return Unready("Waits for the gates: the champion has changed since their last candidate passed.")
        return super().pin(partition)


class LiveRows(Supply):
    """The first partitions that came after the challenger. They are fixed, so it cannot try until it is lucky."""

    def __init__(self, timeline: Timeline, asset: Asset, pinner: Pinner) -> None:
        self._timeline, self._asset, self._pinner = timeline, asset, pinner

    def pin(self, partition: str) -> Supplied | Unready:
        if isinstance(receipt := self._pinner.resolve(self._asset.inputs[0], partition), Unready):
            return receipt
        last = seated(self._timeline.site, self._asset.declared_name)
        rows = self.rows_for(last) if last else ()
        return Supplied((receipt, *(() if isinstance(rows, Unready) else rows)))

    def rows_for(self, last: Seated) -> tuple[Pinned, ...] | Unready:
        site, (_, rows, *labels) = self._timeline.site, self._asset.inputs
        if not (after := last.attempt.result.details.get(LIVE_AFTER)):
            return ()
        span, heads = self._timeline.span(rows.asset), heads_of(site.ledger, rows.asset)
        assert span
        later = map(span.calendar.key, count(span.calendar.period_of(after) + 1))
        keys = list(islice((key for key in later if not (key in heads and heads[key].is_absent_for_good)), rows.size))
        fixed = rows.but(window=None, first=keys[0], last=keys[-1])
        items = [fixed, *(item.but(stages=(fixed,)) for item in labels if isinstance(item, Companion))]
        found = [self._pinner.resolve(item, "") for item in items]
        if unready := next((each for each in found if isinstance(each, Unready)), None):
            version = last.attempt.result.details["version"]
            return Unready(f"Version {version} is in shadow from {keys[0]} to {keys[-1]}. {unready.reason}")
        return tuple(each for each in found if isinstance(each, Pinned))


class InShadow(Permission):
    """The wait is put on record, or the verdict on the last challenger would seem to be the one on this."""

    def __init__(self, timeline: Timeline, asset: Asset, rows: LiveRows) -> None:
        super().__init__(timeline, asset)
        self._rows = rows

    def ruling(self, draft: Attempt, newest: Attempt | None) -> Ruling:
        name = self.asset.declared_name
        last = seated(self.site, name)
        if not last or (
            last.has_lapsed and not managed(self.site, name).line().has_decided_on(last.candidate.files.digest)
        ):
            return Ruling(
                {},
                Status.WAITING,
                "Waits for another challenger: the gate results of the last one are no longer valid.",
            )
        if last.attempt.result.artifact and draft.inputs[0].pins[0].artifact != last.attempt.result.artifact.name:
            return Ruling({}, Status.WAITING, "The challenger has just changed.")
        if last.attempt.result.details.get(LIVE_AFTER) and len(draft.inputs) == 1:
            rows = self._rows.rows_for(last)
            return Ruling({}, Status.WAITING, rows.reason if isinstance(rows, Unready) else "Its rows have just come.")
        return Ruling({})
