"""The registry's alias as an external asset: what was last seen of it, and three checks."""

from collections.abc import Iterator
from dataclasses import replace

import dagster as dg

from asset_checks.dagster_results import as_markdown, with_ways_out
from fullcount.monitoring.ui_links import form_link
from fullcount.project.graph import Project
from fullcount.project.release import PROMOTION, release_of
from fullcount.records import Attempt, Problem, Status
from fullcount.releases.findings import DRIFT, Finding, Found
from fullcount.releases.managed import in_words
from fullcount.releases.standing import AliasStanding, alias_standings, open_findings
from fullcount.site import Site

AGREES, CONTROL_PLANE, DATA_PLANE = "agrees_with_ledger", "control_plane", "data_plane"
CHECKS = {
    AGREES: "The alias, the versions and their files are as the ledger has them.",
    CONTROL_PLANE: "The registry answers, and refuses no change.",
    DATA_PLANE: "The champion loads and predicts.",
}
_CAUSES = {
    AGREES: DRIFT,
    CONTROL_PLANE: (Found.REGISTRY_UNREACHABLE, Found.EFFECT_NOT_APPLIED),
    DATA_PLANE: (Found.CHAMPION_BROKEN,),
}


def registry_key(model: str) -> dg.AssetKey:
    return dg.AssetKey(["mlflow", model])


def registry_events(site: Site, model: str) -> Iterator[dg.AssetObservation | dg.AssetCheckEvaluation]:
    standing = next(standing for standing in alias_standings(site) if standing.model == model)
    found = [finding for finding in open_findings(site) if finding.asset == release_of(model)]
    is_known = standing.seen_at is not None and all(f.kind is not Found.REGISTRY_UNREACHABLE for f in found)
    seen = in_words(standing.seen) if is_known else "unknown"
    yield dg.AssetObservation(
        registry_key(model),
        description=f"{model}@{standing.alias}: {seen}.",
        metadata={"alias": standing.alias, "in the registry": seen, "in the ledger": in_words(standing.recorded)},
        tags={"dagster/data_version": seen.replace(" ", "-")},
    )
    yield from _evaluations(standing, found, is_known)
    if drift := open_drift(site, release_of(model)):  # when it is over, a run checks the release again
        text = with_ways_out(drift, drift_links(site.project, model))
        yield dg.AssetCheckEvaluation(dg.AssetKey(release_of(model)), PROMOTION, passed=False, description=text)


def open_drift(site: Site, asset: str) -> str:
    """Say what someone else has changed in the registry, if the asset is a release."""
    if asset not in map(release_of, site.project.releases):
        return ""
    return " ".join(one.message for one in open_findings(site) if one.asset == asset and one.kind in DRIFT)


def with_drift(site: Site, attempt: Attempt) -> Attempt:
    """A release that was right when it was published does not pass while the registry says otherwise."""
    if attempt.status is not Status.PUBLISHED or not (drift := open_drift(site, attempt.asset)):
        return attempt
    return replace(attempt, status=Status.HELD, problems=(Problem(PROMOTION, drift),), note="")


def drift_links(project: Project, model: str) -> dict[str, str]:
    return {
        verb: f"If {case}: [{verb}]({form_link(project, {'decision': verb, 'asset': model})})."
        for verb, case in (("adopt", "their change is right"), ("restore", "their change is wrong"))
    }


def _evaluations(standing: AliasStanding, found: list[Finding], is_known: bool) -> Iterator[dg.AssetCheckEvaluation]:
    outcomes = {AGREES: is_known or None, CONTROL_PLANE: standing.control_plane, DATA_PLANE: standing.data_plane}
    for name, outcome in outcomes.items():
        if name == DATA_PLANE and is_known and standing.recorded is None and standing.seen is None:
            continue  # there is no champion yet
        causes = " ".join(finding.message for finding in found if finding.kind in _CAUSES[name])
        words = {True: CHECKS[name], False: "The alias points at no version.", None: "Unknown: it could not be tried."}
        yield dg.AssetCheckEvaluation(
            asset_key=registry_key(standing.model),
            check_name=name,
            passed=bool(outcome) and not causes,
            severity=dg.AssetCheckSeverity.WARN if outcome is None and not causes else dg.AssetCheckSeverity.ERROR,
            description=as_markdown(causes or words[outcome]),
        )
