"""An asset's contract in words: what it reads, writes and waits for, and how to recover it."""

from fullcount.jobs.identity import job_contract
from fullcount.project.dataset import Computed, Dataset
from fullcount.project.effect import DeclaredEffect
from fullcount.project.feed import Feed
from fullcount.project.graph import Asset, Kind, Project
from fullcount.project.inputs import Input

_OUTPUTS = {
    Kind.FEED: "A checked table, from delivered files",
    Kind.DATASET: "A checked table, computed from its inputs",
    Kind.MODEL: "A trained model, as a skops file",
    Kind.EVALUATION: "A table of one model's metrics on one snapshot, overall and by slice",
    Kind.GATES: "The evidence on which a candidate has passed its gates",
    Kind.RELEASE: "The candidate as a version in the registry, with the alias on it",
    Kind.EFFECT: "A change to an outside system",
    Kind.REPORT: "An HTML page in published/",
}


def describe_input(project: Project, asset: Asset, item: Input) -> str:
    """Say which partitions a data edge carries."""
    cadence = project.assets[item.asset].cadence
    if item.champion:
        return f"the version at @{item.champion}"
    if cadence is None:
        return "whole"
    if item.size:
        reach = f"last {item.size} {cadence}s" + (f" to {item.last}" if item.last else "")
    elif item.first or item.last:
        reach = f"{item.first or 'start'} to {item.last or 'newest'}"
    else:
        reach = f"same {asset.cadence}" if asset.cadence and item.follows_partition else f"all {cadence}s"
    return reach + (", gaps allowed" if item.allow_gaps else "")


def contract_of(project: Project, asset: Asset) -> dict[str, str]:
    spec, name = asset.spec, asset.name
    inputs = [f"{item.asset} ({describe_input(project, asset, item)})" for item in asset.inputs]
    inputs += (
        [spec.files] if isinstance(spec, Feed) else [*spec.reads, *spec.uses] if isinstance(spec, Computed) else []
    )
    target, scope = (f"{name} KEY", f"{name} --from KEY --to KEY") if asset.cadence else (name, name)
    contract = {
        "inputs": ", ".join(inputs) or "none",
        "output": f"{_OUTPUTS[asset.kind]}{f', one for each {asset.cadence}' if asset.cadence else ''}.",
        "effects": "none outside the store",
        "retry": (
            f"Up to {spec.retry.attempts} tries of {spec.timeout} each, {spec.retry.backoff.total_seconds():g} s apart "
            "and doubling, after transient errors only."
        ),
        "reuse": "While its key is unchanged." if spec.is_reusable else "Never.",
        "owner": spec.owner or project.settings.owner or "nobody is named",
        "resume": f"fullcount run {name}+",
        "rebuild": f"fullcount run {scope} --force",
        "skip": f"fullcount skip {target} --reason TEXT",
        "compensate": f"fullcount retract {target} --reason TEXT",
    }
    contract |= _of_effects(asset)
    if deadline := spec.fresh_by:
        contract["fresh by"] = f"{deadline.delay} after each period closes (when late: {deadline.when_late})"
    if spec.wait_for:
        contract["waits for"] = ", then ".join(
            f"{wait.title} ({f'after {wait.timeout}: {wait.on_timeout}' if wait.timeout else 'no timeout'})"
            for wait in spec.wait_for
        )
    if branch := spec.when:
        paths = ", ".join(
            f"{word}: {branch.path(outcome)}" for word, outcome in (("true", True), ("false", False), ("unknown", None))
        )
        contract["branch"] = f"{branch.condition} ({paths})"
    return contract


def _of_effects(asset: Asset) -> dict[str, str]:
    spec, name = asset.spec, asset.declared_name
    if isinstance(spec, Dataset) and spec.job:
        return job_contract(spec.job)
    if isinstance(spec, DeclaredEffect):
        doubt = f"settled by {spec.observe}" if spec.observe else str(spec.delivery).replace("_", " ")
        undo = "fullcount effects compensate ID --reason TEXT" if spec.compensate else "none is declared"
        return {"effects": f"{spec.apply} ({doubt})", "compensate": undo}
    if asset.release and asset.kind is Kind.RELEASE:
        effects = f"registers a version, and moves {name}@{asset.release.alias} (settled by looking at the registry)"
        return {"effects": effects, "compensate": f"fullcount rollback {name} --reason TEXT"}
    if asset.release and asset.kind is Kind.GATES:
        return {
            "gates": "; ".join(f"{check}: {gate.predicate}" for check, gate in asset.release.gates.items()) or "none"
        }
    return {}
