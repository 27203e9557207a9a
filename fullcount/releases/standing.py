"""How releases and effects stand, from the ledger alone."""

from collections.abc import Iterable
from dataclasses import dataclass

from fullcount.effects.gone import gone_effects
from fullcount.effects.journal import effects_where
from fullcount.effects.model import REMOVAL, WRITE, State
from fullcount.effects.protocol import is_busy
from fullcount.ledger.tables import effects
from fullcount.project.graph import Project
from fullcount.releases.findings import Finding, Found, read_findings, read_sighting
from fullcount.releases.line import number_of, read_line
from fullcount.site import Site
from fullcount.wording import label

_ALERT = "message"  # whoever sends alerts retries them, and an alert about an alert would never end


@dataclass(frozen=True)
class AliasStanding:
    model: str
    alias: str
    recorded: int | None
    seen: int | None
    seen_at: float | None
    control_plane: bool | None  # whether changes can be made; None is unknown
    data_plane: bool | None  # whether the champion loads and predicts


def alias_standings(site: Site) -> list[AliasStanding]:
    standings = []
    with site.ledger.reading() as connection:
        for name, policy in site.project.releases.items():
            recorded = number_of(read_line(connection, name, policy.alias).recorded)
            seen = read_sighting(connection, name)
            planes = seen.control_plane, seen.data_plane
            standings.append(AliasStanding(name, policy.alias, recorded, seen.version, seen.seen_at, *planes))
    return standings


def models_of(project: Project, assets: Iterable[str]) -> list[str]:
    """Return the released models that some assets belong to, or score with."""
    chosen = [project.assets[name] for name in assets]
    chosen += [project.assets[item.asset] for asset in chosen for item in asset.inputs if item.champion]
    return list(dict.fromkeys(asset.declared_name for asset in chosen if asset.release))


def registry_troubles(site: Site, assets: Iterable[str]) -> list[Finding]:
    with site.ledger.reading() as connection:
        return [finding for name in models_of(site.project, assets) for finding in read_findings(connection, name)]


def open_findings(site: Site) -> list[Finding]:
    with site.ledger.reading() as connection:
        found = [finding for name in site.project.releases for finding in read_findings(connection, name)]
    for effect in effects_where(site.ledger, effects.c.state == State.UNKNOWN, effects.c.kind != _ALERT):
        if not is_busy(effect):
            message = (
                f"Whether `{effect.kind} {effect.target}` was applied is unknown. "
                f"{effect.note or 'Its caller stopped.'} "
            ) + (
                "The next run does it again, which is safe."
                if effect.kind in (WRITE, REMOVAL)
                else f"Run `fullcount reconcile`; or look yourself, and tell `fullcount effects settle {effect.id}`."
            )
            found.append(Finding(Found.UNKNOWN_EFFECT, effect.asset, effect.identity, message))
    for effect in gone_effects(site):
        only = f" --from {effect.partition} --to {effect.partition}" if effect.partition else ""
        message = (
            f"{label(effect.asset, effect.partition)} was applied, but `observe` no longer finds it. To send it again: "
            f"`fullcount run {effect.asset}{only} --force`. If it is not meant to last, set its `recheck` to 0."
        )
        found.append(Finding(Found.EXPORT_DRIFT, effect.asset, effect.identity, message))
    return found
