"""Hash the whole store again, and say whom any damage affects."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from sqlalchemy import or_, select

from fullcount.ledger import tables
from fullcount.ledger.attempts import in_chunks
from fullcount.monitoring.advice import command_line, rebuild_command
from fullcount.releases.cleanup import needed_artifacts
from fullcount.site import Site
from fullcount.upkeep.references import ARTIFACT_NAME, in_use_since

RELEASE = "release"  # the role of a file that a registry version was made from
_BATCH = 64  # artifacts for each task, since most take less time to hash than to hand to a thread


@dataclass(frozen=True)
class Damage:
    artifact: str
    problem: str  # damaged or missing
    asset: str | None  # None if no attempt names it
    partition: str | None
    role: str  # published, held, quarantine, release, earlier version or unused
    command: str | None  # that rebuilds it


def verify_store(site: Site) -> tuple[int, list[Damage]]:
    """Return the number of artifacts checked, and the damage. The store remembers it for the next run."""
    stored = _stored(site)
    names = sorted(stored | {name for name, _ in _uses(site)})

    def broken_among(start: int) -> list[str]:
        return [name for name in names[start : start + _BATCH] if not site.store.verify(name)]

    with ThreadPoolExecutor(site.project.settings.workers or os.cpu_count()) as threads:
        broken = {name for found in threads.map(broken_among, range(0, len(names), _BATCH)) for name in found}
    return len(names), _describe(site, broken, stored) if broken else []


def _describe(site: Site, broken: set[str], stored: set[str]) -> list[Damage]:
    """Look afresh: meanwhile a run may have mended an artifact, and `gc` may have removed one that had no use."""
    broken = {name for name in broken if not site.store.verify(name)}
    found = []
    for name, (asset, partition, role) in _uses(site):
        if name in broken:
            # A run tests a partition's table, and not its quarantine.
            command = {"quarantine": rebuild_command(asset, partition), RELEASE: None}.get(role, command_line("run"))
            problem = "damaged" if name in stored else "missing"
            found.append(Damage(name, problem, asset or None, partition, role, command))
    retained = in_use_since(site.ledger, time.time() - site.project.settings.retention.total_seconds())
    others = (broken & (_stored(site) | retained)) - {damage.artifact for damage in found}
    owners = _owners(site, others)
    return [
        *found,
        *(Damage(name, "damaged", *owner, "earlier version", None) for name, owner in sorted(owners.items())),
        *(Damage(name, "damaged", None, None, "unused", None) for name in sorted(others - owners.keys())),
    ]


def _stored(site: Site) -> set[str]:
    return {name for name, _, _ in site.store.contents() if ARTIFACT_NAME.fullmatch(name)}


def _uses(site: Site) -> list[tuple[str, tuple[str, str, str]]]:
    """Return each artifact that must be there, with its asset, partition and role."""
    heads, columns = tables.heads.c, tables.attempts.c
    query = select(columns.asset, columns.partition, columns.status, columns.artifact, columns.quarantine).where(
        columns.asset.in_(site.project.assets),
        or_(columns.id.in_(select(heads.served_id)), columns.id.in_(select(heads.attempt_id))),
    )
    with site.ledger.reading() as connection:
        uses = [
            (name, (asset, partition, role))
            for asset, partition, status, *names in connection.execute(query.order_by(columns.asset, columns.partition))
            for name, role in zip(names, (status, "quarantine"), strict=True)
            if name
        ]
    of_releases = needed_artifacts(site) - {name for name, _ in uses}
    return uses + [(name, ("", "", RELEASE)) for name in sorted(of_releases)]


def _owners(site: Site, names: set[str]) -> dict[str, tuple[str, str]]:
    columns = tables.attempts.c
    query = select(columns.artifact, columns.asset, columns.partition)
    with site.ledger.reading() as connection:
        return {
            name: (asset, partition)
            for chunk in in_chunks(names)
            for name, asset, partition in connection.execute(query.where(columns.artifact.in_(chunk)))
        }
