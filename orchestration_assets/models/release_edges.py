"""Which evidence a release reads, and whose word it needs."""

from dataclasses import replace

from fullcount.edges.pins import Pinner, Unready
from fullcount.edges.waits import Ruling
from fullcount.ledger.attempts import head_of
from fullcount.project.asset import Asset
from fullcount.records import Attempt, Status
from fullcount.releases.candidates import passed_candidate
from fullcount.releases.requests import Request, is_outdated
from fullcount.site import Site
from orchestration_assets.protocol.permission import Permission
from orchestration_assets.protocol.supply import Supplied, Supply


def as_before(attempt: Attempt) -> Supplied:
    """Pin again the evidence that an attempt read, whatever has been judged since."""
    (pinned,) = attempt.inputs
    return Supplied((replace(pinned, digest=attempt.key_parts[f"input {pinned.name}"], is_past=True),))


class CandidateSupply(Supply):
    """The newest candidate that has passed, unless an earlier one keeps its place."""

    def __init__(self, site: Site, asset: Asset, pinner: Pinner, request: Request | None) -> None:
        self._site, self._asset, self._pinner, self._request = site, asset, pinner, request

    def pin(self, partition: str) -> Supplied | Unready:
        site, model, judge = self._site, self._asset.declared_name, self._asset.inputs[0].asset
        if self._request:
            return as_before(self._request.asking)
        found, verdict = self._pinner.pin(partition), head_of(site.ledger, judge, partition)
        if site.project.releases[model].challenger and verdict and verdict.status != Status.PUBLISHED:
            found = Unready(f"Waits for a challenger to pass {judge}.")
        if (candidate := passed_candidate(site, model, judge)) and is_outdated(site, model, candidate):
            found = Unready(f"Waits for {judge}: the registry has changed since its last candidate passed.")
        if not isinstance(found, Unready):
            return Supplied(found)
        # A request that has lapsed must not stay open.
        head = head_of(site.ledger, self._asset.name, partition)
        return replace(found, is_final=True) if head and head.status != Status.PUBLISHED else found


class ReleasePermission(Permission):
    def ruling(self, draft: Attempt, newest: Attempt | None) -> Ruling:
        """It may have to ask although the project file declares no approval."""
        return self.controls.rule(draft.partition, draft.work_key or draft.key, newest)
