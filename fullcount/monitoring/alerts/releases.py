"""Conditions of model releases and other effects."""

from collections.abc import Iterator

from fullcount.monitoring.alerts.condition import Condition, Trouble
from fullcount.project.monitoring import Severity
from fullcount.project.release import gates_of
from fullcount.releases.candidates import passed_candidate
from fullcount.releases.findings import DRIFT, OF_ENDPOINTS, Finding, Found
from fullcount.releases.standing import open_findings
from fullcount.site import Site

_OF_THE_REGISTRY = (Found.REGISTRY_UNREACHABLE, Found.FILES_UNREACHABLE, Found.CHAMPION_BROKEN)
_CAUSES = {Trouble.DRIFT: DRIFT, Trouble.REGISTRY: _OF_THE_REGISTRY, Trouble.SERVING: OF_ENDPOINTS}
_TITLES = {
    Trouble.SERVING: ("a service may not serve the champion of {}", "the services of {} serve its champion again"),
    Trouble.DRIFT: ("the registry differs from the record of {}", "the registry agrees with the record of {} again"),
    Trouble.REGISTRY: ("the registry or the champion of {} cannot be used", "the champion of {} can be used again"),
    Trouble.EFFECT: ("an effect of {} is unknown or not applied", "the effects of {} are settled"),
}


def findings(site: Site) -> Iterator[Condition]:
    groups: dict[tuple[Trouble, str], list[Finding]] = {}
    for finding in (finding for finding in open_findings(site) if finding.needs_person):
        kind = next((kind for kind, causes in _CAUSES.items() if finding.kind in causes), Trouble.EFFECT)
        groups.setdefault((kind, finding.asset), []).append(finding)
    for (kind, name), found in groups.items():
        about = name if kind is Trouble.EFFECT else site.project.assets[name].declared_name
        title, recovery = (text.format(about or "the project") for text in _TITLES[kind])
        yield Condition(
            kind=kind,
            asset=name,
            severity=Severity.CRITICAL if any(f.kind is Found.CHAMPION_BROKEN for f in found) else Severity.ERROR,
            title=title,
            lines=tuple(finding.message for finding in found[:5]),
            action="`fullcount reconcile` looks again.",
            recovery=recovery,
            items=tuple(f"{finding.kind} {finding.subject}" for finding in found),
        )


def waived_gates(site: Site) -> Iterator[Condition]:
    for model in site.project.releases:
        candidate = passed_candidate(site, model)
        if candidate and (waived := [verdict for verdict in candidate.gates if verdict.waiver]):
            yield Condition(
                kind=Trouble.WAIVED,
                asset=gates_of(model),
                severity=Severity.WARNING,
                title=f"{model} has passed its gates only by an exception",
                lines=tuple(verdict.in_words for verdict in waived),
                action=f'If that was not meant: fullcount rollback {model} --reason "..."',
                recovery=f"the newest candidate of {model} needs no exception",
                items=tuple(f"{candidate.files.digest[:8]} {verdict.check}" for verdict in waived),
            )
