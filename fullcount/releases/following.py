"""Follow another team's alias. Their registry is only read, and a version counts once it has passed our gates."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from fullcount.effects.journal import update_effect
from fullcount.effects.model import State
from fullcount.ledger.attempts import head_of
from fullcount.project.release import gates_of
from fullcount.records import Status
from fullcount.releases.endpoints import endpoint_findings
from fullcount.releases.findings import (
    OF_ENDPOINTS,
    Finding,
    Found,
    read_findings,
    read_sighting,
    write_findings,
    write_sighting,
)
from fullcount.releases.line import Champion, Line, Why, number_of
from fullcount.releases.managed import Managed, in_words
from fullcount.releases.reconciler import record_silence
from fullcount.releases.registry.contract import Unreachable


def follow(model: Managed, probe: bool) -> list[Finding]:
    """Look at the alias, and return the open findings."""
    with model.ledger.reading() as connection:
        before, line = read_sighting(connection, model.name), model.line(connection)
        found = [finding for finding in read_findings(connection, model.name) if finding.kind in OF_ENDPOINTS]
    try:
        version = model.alias_now()
        found = [*_troubles(model, line, version), *(endpoint_findings(model, line, version) if probe else found)]
    except Unreachable as error:
        record_silence(model, str(error))
    else:
        works = (version is not None and version == number_of(line.recorded)) or None  # the gates have tried it
        seen = replace(before, version=version, seen_at=time.time(), control_plane=True, data_plane=works)
        with model.ledger.writing() as connection:
            if read_sighting(connection, model.name).looks == before.looks:  # else a newer look is on record
                write_findings(connection, model.name, found)
                write_sighting(connection, replace(seen, probed_at=time.time()) if probe else seen)
    with model.ledger.reading() as connection:
        return read_findings(connection, model.name)


def accept(model: Managed, version: Champion, authorise: Callable[[Line], None]) -> None:
    with model.ledger.writing() as connection:
        if not (line := model.line(connection)).has_decided_on(version.digest):
            authorise(line)
            move = model.intend_move(connection, Why.ACCEPTANCE, version, version.version)
            update_effect(connection, move, state=State.APPLIED, note="Its own team made it.")
    follow(model, probe=False)


def _troubles(model: Managed, line: Line, version: int | None) -> Iterator[Finding]:
    ours, gates = line.recorded, head_of(model.ledger, gates_of(model.name), "")
    theirs, stays = f"{model.theirs}@{model.policy.alias}", f"Scores go on with version {ours.version}." if ours else ""
    if version is None:
        message = f"The registry has no {theirs}. {stays}"
    elif version != number_of(ours) and gates and gates.status == Status.HELD:
        message = f"{theirs} is at version {version}, which has not passed the gates. {stays}"
    elif ours and version == ours.version and not model.holds(*ours.key):
        message = f"{theirs} is at a new version {version}. To judge it: `fullcount run {model.name}+ --force`."
    else:
        return
    yield Finding(Found.NOT_ACCEPTED, model.asset, in_words(version), message.strip())
