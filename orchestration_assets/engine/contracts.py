"""An asset's contract in words: what it reads, writes and waits for, and how to recover it."""

from fullcount.project.asset import Asset
from fullcount.project.graph import Project
from fullcount.project.inputs import Input
from fullcount.project.stages import Companion
from fullcount.wording import counted, listed
from orchestration_assets.kinds import kind_of


def describe_input(project: Project, asset: Asset, item: Input) -> str:
    """Say which partitions a data edge carries."""
    cadence = project.assets[item.asset].cadence
    if item.champion:
        return f"the version at @{item.champion}"
    if cadence is None:
        return f"as of its own {asset.cadence}" if item.as_of else "whole"
    if isinstance(item, Companion):
        reach = f"the {cadence}s of {' and '.join(stage.name for stage in item.stages)}"
        reach += f", and {item.ahead} more" if item.ahead else ""
    elif item.size:
        reach = f"last {item.size} {cadence}s" + (f" to {item.last}" if item.last else "")
    elif item.grows and asset.cadence and not item.last:
        reach = f"{item.first or 'start'} to its own {asset.cadence}"
    elif item.first or item.last:
        reach = f"{item.first or 'start'} to {item.last or 'newest'}"
    else:
        reach = f"same {asset.cadence}" if asset.cadence and item.follows_partition else f"all {cadence}s"
    reach += f", {counted(-item.offset, cadence)} earlier" if item.offset else ""
    return reach + (", gaps allowed" if item.allow_gaps else "")


def description_of(asset: Asset) -> str:
    """What the project file says of a model is about the model, and not about the assets that come with it."""
    output = kind_of(asset).output
    if asset.name != asset.declared_name:
        return f"{output}, for {asset.declared_name}."
    sources = listed([*asset.parents, *kind_of(asset).other_inputs(asset.spec)])
    default = f"{asset.name}: {output[0].lower()}{output[1:]}.{f' It reads {sources}.' if sources else ''}"
    return asset.spec.description or default


def contract_of(project: Project, asset: Asset) -> dict[str, str]:
    spec, name, kind = asset.spec, asset.name, kind_of(asset)
    inputs = [f"{item.asset} ({describe_input(project, asset, item)})" for item in asset.inputs]
    inputs += kind.other_inputs(spec)
    target, scope = (f"{name} PARTITION", f"{name} --from FIRST --to LAST") if asset.cadence else (name, name)
    contract = {
        "inputs": ", ".join(inputs) or "none",
        "output": f"{kind.output}{f', one for each {asset.cadence}' if asset.cadence else ''}.",
        "effects": "none outside the store",
        "retry": (
            f"Up to {spec.retry.attempts} tries of {spec.timeout} each, {spec.retry.backoff.total_seconds():g} s apart "
            "and doubling, after transient errors only."
        ),
        "reuse": "While its inputs, code and settings are unchanged." if spec.is_reusable else "Never.",
        "owner": spec.owner or project.settings.owner or "nobody is named",
        "resume": f"fullcount run {name}+",
        "rebuild": f"fullcount run {scope} --force",
        "skip": f"fullcount skip {target} --reason TEXT",
        "compensate": f"fullcount retract {target} --reason TEXT",
    }
    contract |= kind.contract(asset)
    if spec.deps and name == asset.declared_name:
        contract["comes after"] = ", ".join(spec.deps)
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
