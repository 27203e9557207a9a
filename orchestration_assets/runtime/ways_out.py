"""What can be done about a partition, as `fullcount explain` says it, with a link for each decision."""

from collections import defaultdict
from collections.abc import Iterator

import dagster as dg

from asset_checks.dagster_results import as_markdown
from asset_checks.registry_results import drift_links, open_drift
from fullcount.effects.model import State
from fullcount.ledger.tables import effects
from fullcount.monitoring.ui_links import form_link, form_of
from fullcount.partitions.timeline import Timeline
from fullcount.project.asset import Asset
from fullcount.project.graph import Project
from orchestration_assets.explain.outside import shown_effects
from orchestration_assets.explain.reach import Reach
from orchestration_assets.explain.recoveries import Recovery, recoveries_for, recoveries_for_effects
from orchestration_assets.kinds import kind_of

WaysOut = dict[str, str]  # in Markdown, by the decision's name
_NO_DECISION = "mend"


def ways_out(timeline: Timeline, name: str, keys: set[str]) -> defaultdict[str, WaysOut]:
    """Return them by partition."""
    site, found = timeline.site, defaultdict[str, WaysOut](dict)
    for recovery in _recoveries(timeline, name, keys) if keys else ():
        fields = form_of(recovery.commands[0])
        decision, ways = fields["decision"] if fields else _NO_DECISION, found[recovery.partition or ""]
        action = f"[{decision}]({form_link(site.project, fields)})" if fields else f"`{recovery.commands[0]}`"
        earlier = f"{ways[decision]} " if decision in ways else ""
        when = (
            recovery.when.replace("add --once", "set once to true") if fields else recovery.when
        )  # as the form has it
        ways[decision] = f"{earlier}{as_markdown(when)}: {action}."
    if keys and open_drift(site, name):
        found[""] |= drift_links(site.project, site.project.assets[name].declared_name)
    return found


def as_metadata(ways: WaysOut, prefix: str = "") -> dict[str, dg.MarkdownMetadataValue]:
    return {prefix + name: dg.MetadataValue.md(way) for name, way in ways.items()}


def standing_decisions(project: Project, asset: Asset) -> dg.MarkdownMetadataValue:
    """Link to the decisions that nothing asks for, such as to retract a partition that is published."""
    which = {"asset": asset.name} | ({"partition": ""} if asset.cadence else {})
    forms: dict[str, dict[str, str]] = dict.fromkeys(("skip", "retract", "restore"), which)
    if asset.kind.is_delivered:
        forms |= {"remove": which | {"file": ""}, "keep": {"asset": asset.name}}
    elif asset.kind.promotes_candidates:
        forms = {"rollback": {"asset": asset.declared_name}}
    elif asset.cadence and any(item.champion for item in asset.inputs):
        forms |= {"rescore": which | {"to": ""}}
    links = (f"[{name}]({form_link(project, {'decision': name, **fields})})" for name, fields in forms.items())
    return dg.MetadataValue.md(", ".join(links))


def _recoveries(timeline: Timeline, name: str, keys: set[str]) -> Iterator[Recovery]:
    site = timeline.site
    yield from recoveries_for(Reach(site, timeline), name, keys, with_published=False)
    if kind_of(site.project.assets[name]).outside_change(site.project.assets[name]):
        unknown = shown_effects(site, (effects.c.asset == name) & (effects.c.state == State.UNKNOWN), keys)
        yield from recoveries_for_effects(site, unknown)
