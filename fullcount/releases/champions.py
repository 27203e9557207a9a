"""Resolve an input like `MODEL@champion` to one version, before any task starts."""

from fullcount.digests import digest_of_text
from fullcount.ledger.database import Ledger
from fullcount.project.graph import Project
from fullcount.project.inputs import Input
from fullcount.records import Pin, Pinned
from fullcount.releases.findings import Found, read_findings, read_sighting
from fullcount.releases.line import read_line


def pin_champion(project: Project, ledger: Ledger, item: Input) -> Pinned | str:
    """Return the version at which the alias was last seen, or the reason to wait."""
    model = project.assets[item.asset].declared_name
    with ledger.reading() as connection:
        line, seen = read_line(connection, model, item.champion or ""), read_sighting(connection, model).version
        kinds = {finding.kind for finding in read_findings(connection, model)}
    title, champion = f"{model}@{item.champion}", line.recorded
    if Found.ALIAS_DRIFT in kinds:  # the other party's move stands, so scores follow it
        champion = next((known for known in reversed(line.served) if known.version == seen), None)
        if champion is None or Found.VERSION_DELETED in kinds:
            return f"Waits for a decision on the drift of {title}. See `fullcount reconcile`."
    if champion is None:
        return f"Waits for {title} to be released."
    if not champion.model:
        return f"Waits for another {title}: version {champion.version} is no model that skops can hold."
    pin = Pin(item.asset, f"version {champion.version}", champion.model, 0, "")
    return Pinned(item.name, item.asset, (pin,), digest=digest_of_text(f"{pin.partition} {pin.artifact}"))
