"""Edits of a feed that cannot be applied to the partitions whose files have left the inbox."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from sqlalchemy import select

from fullcount.decisions.renames import if_renamed, undeclared
from fullcount.errors import BadInput, FullcountError
from fullcount.ledger import tables
from fullcount.ledger.attempts import all_heads, attempts_by_id, heads_of
from fullcount.ledger.coverage import has_heads
from fullcount.ledger.decisions import decisions_on
from fullcount.ledger.withdrawals import withdrawals
from fullcount.partitions.timeline import Timeline
from fullcount.periods import interval_of
from fullcount.project.asset import Asset
from fullcount.project.base import Location
from fullcount.project.feed import Feed
from fullcount.records import Attempt, Part, Source
from fullcount.site import Site
from fullcount.sources.parts import Memory, parts_of
from fullcount.wording import quoted, some_partitions
from orchestration_assets.feeds.meaning import (
    KEEP,
    ZONE,
    Doubt,
    doubts_about,
    has_type,
    judged_otherwise,
    stored_names,
    zone_of,
)
from orchestration_assets.feeds.memory import Archive
from orchestration_assets.feeds.supply import Inbox
from orchestration_assets.protocol.recipe import CADENCE, Recipe


class Kept(NamedTuple):
    """What people have said of a feed's archived rows with `fullcount keep`."""

    doubts: list[str]
    shifts_times: bool


class Obstacle(NamedTuple):
    doubt: Doubt
    can_be_kept: bool


def kept_by(site: Site, name: str) -> Kept:
    decisions = decisions_on(site.ledger, name, [KEEP])
    shifts = [made.details["shifts_times"] for made in decisions if made.details["shifts_times"] is not None]
    return Kept(sorted({why for made in decisions for why in made.details["doubts"]}), bool(shifts and shifts[-1]))


def obstacles(timeline: Timeline, name: str, recipe: Recipe[Feed]) -> dict[Obstacle, list[str]]:
    """Return what is in the way, each with its partitions. One that was recorded under today's settings has none."""
    site, heads = timeline.site, tables.heads.c
    with site.ledger.reading() as connection:
        keys = connection.scalars(
            select(heads.partition).where(heads.asset == name, heads.declared_key != recipe.declared_key)
        ).all()
    if not keys:
        return {}
    inbox, kept, withdrawn = Inbox(timeline, name, recipe.parts), kept_by(site, name), withdrawals(site.ledger, name)
    found: dict[Obstacle, dict[str, None]] = {}
    for key in sorted(keys):
        memory = inbox.archive.memory(key, withdrawn[key].since if key in withdrawn else 0)
        with suppress(FullcountError, OSError):  # its own plan says what is wrong
            if memory.known and (present := inbox.present(key)) is not None:
                for obstacle in _of_a_partition(timeline, recipe.spec, inbox.archive, memory, present, kept):
                    # A source is asked again for what cannot be converted. It may lack the old rows, though.
                    if recipe.spec.files or obstacle.doubt.setting in ("every", ZONE):
                        found.setdefault(obstacle, {})[key] = None
    inbox.close()
    return {obstacle: list(keys) for obstacle, keys in found.items()}


def refusal_of(name: str, feed: Feed, obstacle: Obstacle, keys: list[str]) -> tuple[Location, str]:
    keep = f"; or, if the stored values may stand as they are, `fullcount keep {name} --reason TEXT`"
    if obstacle.doubt.setting == ZONE:
        keep += " (add --shift-times if their clock times were meant in the new zone)"
    where = (
        "whose published files are no longer in the inbox" if feed.files else "whose rows the source may no longer have"
    )
    back = "or put those files back; " if feed.files else ""
    span = " ".join([name, keys[0], *(["--to", keys[-1]] if keys[1:] else [])]) if keys[0] else f"{name} --all"
    return ("feeds", name, *obstacle.doubt.setting.split(".", 1)), (
        f"This cannot be applied to {some_partitions(name, keys)}, {where}: "
        f"{obstacle.doubt.why}. Undo the edit; {back}or give the rows up with "
        f"`fullcount retract {span} --reason TEXT`{keep if obstacle.can_be_kept else ''}."
    )


def renamed(timeline: Timeline, assets: list[Asset]) -> Iterator[tuple[Location, str]]:
    site = timeline.site
    new = [asset for asset in assets if not has_heads(site.ledger, asset.name)]
    for old in undeclared(site).values() if new else ():
        for asset in new if old.sources else ():
            if _looks_like(timeline, asset, old) and (harm := _lost_by_renaming(timeline, asset, old.asset)):
                yield asset.location, if_renamed(old.asset, asset.name, harm)


def _of_a_partition(
    timeline: Timeline, feed: Feed, archive: Archive, memory: Memory, present: list[Source], kept: Kept
) -> Iterator[Obstacle]:
    assert memory.known
    gone = [source.part for source in archive.gone(memory, present) if source.part]
    for part in gone:
        yield from _of_a_part(timeline, feed, memory.known, part, kept)
    # The file that has replaced a served one may be held. Rows that cannot be converted then raise an error in queries.
    at_hand = {file.digest for file in present} | {part.digest for part in gone}
    for part in parts_of(memory.good, timeline.site.store) if present else ():
        if part.digest not in at_hand:
            yield from (Obstacle(doubt, True) for doubt in doubts_about(feed, part) if doubt.why not in kept.doubts)


def _of_a_part(timeline: Timeline, feed: Feed, known: Attempt, part: Part, kept: Kept) -> Iterator[Obstacle]:
    span, key, cadence = timeline.span(known.asset), known.partition, known.key_parts.get(CADENCE)
    stated = timeline.deliveries(known.asset).partition_of(part.path)
    if span and key and cadence:
        moment = interval_of(stated or key, span.calendar.zone).start
        if span.calendar.period_at(moment) not in span.periods:
            return  # it stays stored, and is looked at when it is a partition again
        stated = stated or span.calendar.key(span.calendar.period_at(moment))
    if cadence != feed.every or stated not in (None, key):
        why = "their rows would belong to other partitions"
        if cadence == feed.every and zone_of(feed, part) != feed.timezone:
            yield Obstacle(Doubt(ZONE, f"{why}, since the times in their names would be of another zone"), False)
        else:
            yield Obstacle(Doubt("every", f"{why}. For longer periods, give a dataset the `every` instead"), False)
        return
    found = (*doubts_about(feed, part), *_doubts_about_bad_rows(timeline.site, feed, part))
    doubts = [doubt for doubt in found if doubt.why not in kept.doubts]
    yield from (Obstacle(doubt, True) for doubt in doubts)
    changed = {n: old for n, old in stored_names(feed, part).items() if not has_type(part, old, feed.columns[n])}
    assert part.table
    if changed and not doubts and timeline.site.store.holds(part.table.name):
        yield from _unconverted(timeline.site, feed.but(columns={name: feed.columns[name] for name in changed}), part)


def _doubts_about_bad_rows(site: Site, feed: Feed, part: Part) -> Iterator[Doubt]:
    changed = judged_otherwise(feed, part) if part.quarantined else set()
    if changed and part.quarantine and site.store.holds(part.quarantine.name):
        from fullcount.store.parquet import read_rows

        entries = read_rows(site.store.path(part.quarantine.name), part.first_quarantined, part.quarantined)
        for name in sorted(changed & {name for batch in entries for name in batch["column_name"].unique().to_pylist()}):
            yield Doubt("bad_rows", f"rows were set aside for their {name}, and might pass now")


def _unconverted(site: Site, feed: Feed, part: Part) -> Iterator[Obstacle]:
    from orchestration_assets.feeds.stored_rows import stored_rows

    try:
        for rows in stored_rows(site.store, feed, part, shifts_times=False):
            for fault in rows.faults:
                value = quoted(rows.raw[fault.column][fault.rows[0]].as_py())
                why = f"{fault.column} has the value {value}, which {fault.cause}"
                yield Obstacle(Doubt(f"columns.{fault.column}", why), False)
    except BadInput as error:
        yield Obstacle(Doubt("columns", str(error).rstrip(".")), False)


def _looks_like(timeline: Timeline, asset: Asset, old: Attempt) -> bool:
    """It has the old feed's files, or its columns, or one of its readers."""
    site, artifact = timeline.site, old.result.artifact
    if any(timeline.deliveries(asset.name).partition_of(source.path) is not None for source in old.sources):
        return True
    if artifact and {name for name, _ in artifact.columns} == asset.columns.keys():
        return True
    readers = all_heads(
        site.ledger, [name for name, other in site.project.assets.items() if asset.name in other.parents]
    )
    newest = (max((head.served_id or 0 for head in heads.values()), default=0) for heads in readers.values())
    return any(
        pinned.asset == old.asset for made in attempts_by_id(site.ledger, newest).values() for pinned in made.inputs
    )


def _lost_by_renaming(timeline: Timeline, asset: Asset, old: str) -> str | None:
    site = timeline.site
    listed_now = {file.path for files in timeline.deliveries(asset.name).files.values() for file in files}
    served = attempts_by_id(site.ledger, (head.served_id or 0 for head in heads_of(site.ledger, old).values())).values()
    if lost := [attempt.partition for attempt in served if any(s.path not in listed_now for s in attempt.sources)]:
        return f"all that reads it would lose {some_partitions(old, lost)}"
    return (
        "what people have accepted, skipped or retracted would be forgotten" if decisions_on(site.ledger, old) else None
    )
