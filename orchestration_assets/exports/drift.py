"""Look again at what was exported. A partition that has changed there is put on record as failed."""

import random
import time
import uuid
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from fullcount.destinations.targets.addresses import target_of
from fullcount.destinations.targets.protocol import Target
from fullcount.errors import FullcountError
from fullcount.ledger.attempts import attempts_by_id, heads_of, record
from fullcount.ledger.caches import known_digests, remember_digests
from fullcount.project.export import Export, OnDrift
from fullcount.records import DRIFTED, Attempt, Head, Result, Source, Status, Work
from fullcount.releases.findings import Finding, Found
from fullcount.site import Site
from fullcount.wording import label, some_partitions
from fullcount.workers.liveness import present
from orchestration_assets.exports.journal import newest_at
from orchestration_assets.exports.rows import drift_note, rows_of
from orchestration_assets.protocol.look import Look

_AT_ONCE = 32


def compare(site: Site, name: str, export: Export, deadline: float) -> Look:
    heads = heads_of(site.ledger, name)
    try:
        with present(site, str(uuid.uuid4())) as scratch:
            target = target_of(site.project.root, export, site.project.zone, scratch)
            seen = dict(_differences(site, name, export, target, heads, deadline))
            newest = newest_at(site.ledger, target.title)
    except (FullcountError, OSError) as error:
        message = f"{name} cannot be compared with its target. {error}"
        return Look([Finding(Found.TARGET_UNREACHABLE, name, "", message)])
    notes = {
        key: drift_note(name, export, key, target.title, difference)
        for key, difference in sorted(seen.items())
        # A run may have replaced it during the look.
        if difference and key in newest and newest[key].identity == heads[key].served_content
    }
    _record_drift(site, heads, notes)
    needs_run = _has_more_to_write(site, heads, seen) or (bool(notes) and export.on_drift is OnDrift.REPAIR)
    if not notes:
        return Look([], needs_run)
    last = max(notes)
    message = f"{label(name, last)}: {notes[last]}"
    if len(notes) > 1:
        message += f" In all, {some_partitions(name, notes)} differ; `fullcount run {name} --force` writes just those."
    return Look([Finding(Found.EXPORT_DRIFT, name, " ".join(notes), message)], needs_run)


def _differences(
    site: Site, name: str, export: Export, target: Target, heads: dict[str, Head], deadline: float
) -> Iterator[tuple[str, str | None]]:
    """The newest come first, and the rest in a new order each time, so that looks that are cut short reach all."""
    newest, known = newest_at(site.ledger, target.title), known_digests(site.ledger, name)
    keys = sorted((key for key in newest if key in heads and heads[key].served_id), reverse=True)[: export.recheck]
    keys[_AT_ONCE:] = random.sample(keys[_AT_ONCE:], len(keys[_AT_ONCE:]))
    for start in range(0, len(keys), _AT_ONCE):
        served = attempts_by_id(site.ledger, (heads[key].served_id or 0 for key in keys[start : start + _AT_ONCE]))
        pins = {
            attempt.partition: attempt.inputs[0].pins[0]
            for attempt in served.values()
            if newest[attempt.partition].identity == attempt.result.content
        }
        columns = list(dict.fromkeys(column for key in pins for column in newest[key].change["columns"]))
        stamps = target.stamps(list(pins), columns) if pins else {}
        for key, pin in sorted(pins.items(), reverse=True):
            effect, stamp = newest[key], stamps.get(key, "")
            if stamp and known.get((key, stamp)) == effect.identity:
                yield key, None
            elif site.store.holds(pin.artifact):
                difference = target.difference(key, rows_of(site.store, pin, list(effect.change["columns"])))
                if stamp and not difference:
                    remember_digests(site.ledger, name, [Source(key, effect.identity, 0, stamp)])
                yield key, difference
            if time.monotonic() > deadline:
                return


def _record_drift(site: Site, heads: dict[str, Head], notes: dict[str, str]) -> None:
    news = (heads[key].attempt_id for key in notes if heads[key].status == Status.PUBLISHED)
    failure = partial(replace, status=Status.FAILED, started_at=datetime.now(UTC), work=Work.NONE, result=Result())
    entries: list[tuple[Attempt, Head | None]] = [
        (failure(served, run_id=f"drift-{served.id}", note=notes[served.partition]), heads[served.partition])
        for served in attempts_by_id(site.ledger, news).values()
    ]
    record(site.ledger, entries, site.store.holds_now)


def _has_more_to_write(site: Site, heads: dict[str, Head], seen: dict[str, str | None]) -> bool:
    """Say whether a write has failed, or a partition that had drifted is right again."""
    failed = attempts_by_id(site.ledger, (head.attempt_id for head in heads.values() if head.status == Status.FAILED))
    return any(
        not attempt.note.startswith(DRIFTED) or (attempt.partition in seen and not seen[attempt.partition])
        for attempt in failed.values()
    )
