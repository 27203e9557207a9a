"""Give an asset's history to its new name."""

from collections.abc import Iterator
from dataclasses import replace

from sqlalchemy import Connection, bindparam, func, select

from fullcount.errors import FullcountError, UsageError, suggestion
from fullcount.ledger import tables
from fullcount.ledger.attempts import attempts_by_id, decode, encode, in_chunks
from fullcount.ledger.coverage import has_heads
from fullcount.ledger.decisions import Decision, add_decision, decisions_on
from fullcount.project.asset import Asset
from fullcount.records import Attempt, Status
from fullcount.site import Site
from fullcount.workers.liveness import live_runs

RENAME, GIVE_UP = "rename", "give up"


def undeclared(site: Site) -> dict[str, Attempt]:
    """Return the newest published attempt of each asset that the project file no longer has, unless it was given up."""
    heads, columns = tables.heads.c, tables.attempts.c
    with site.ledger.reading() as connection:
        names = connection.scalars(select(heads.asset).where(heads.asset.not_in(site.project.assets)).distinct()).all()
        query = select(columns.asset, func.max(columns.id), func.max(columns.recorded_at)).group_by(columns.asset)
        newest = connection.execute(query.where(columns.asset.in_(names), columns.status == Status.PUBLISHED)).all()
    ids = [
        number
        for name, number, at in newest
        if not any(made.decided_at >= at for made in decisions_on(site.ledger, name, [GIVE_UP]))
    ]
    return {attempt.asset: attempt for attempt in attempts_by_id(site.ledger, ids).values()}


def with_the_same_inputs(site: Site, assets: list[Asset]) -> Iterator[tuple[Asset, Attempt]]:
    """Pair each new asset with those that have gone and that read an input of its, or inputs that have gone too."""
    new = [asset for asset in assets if not has_heads(site.ledger, asset.name)]
    for old in undeclared(site).values() if new else ():
        read = {pinned.asset for pinned in old.inputs}
        for asset in new if not old.sources else ():
            if read.intersection(asset.parents) or read.isdisjoint(site.project.assets):
                yield asset, old


def if_renamed(old: str, new: str, harm: str) -> str:
    return (
        f"{old} has gone from the project file, and {new} looks like its new name. As it stands, {harm}. "
        f"To keep its history: `fullcount rename {old} {new}`. If {new} is something else, declare {old} again "
        f"for one run, or give it up: `fullcount retract {old} --all --reason TEXT`."
    )


def rename(site: Site, old: str, new: str) -> None:
    """One transaction, so that the history is under one name or the other."""
    if old in site.project.assets:
        raise UsageError(f"{old} is still in the project file. Rename it there first, also where it is an input.")
    if site.project.asset(new).declared_name in site.project.settings.models:
        raise UsageError("A model cannot be renamed, because the registry knows it by its name.")
    with site.ledger.writing() as connection:
        if not has_heads(site.ledger, old):
            raise UsageError(f"Nothing is on record under `{old}`. {suggestion(old, undeclared(site))}")
        if has_heads(site.ledger, new):
            raise UsageError(f"{new} has a history of its own already, and two cannot be joined.")
        if live_runs(site):
            raise FullcountError("A run is in progress. Wait for its end, and try again.")
        _move(connection, old, new)
        for asset in site.project.assets.values():  # what its declaration brings with it, like FEED_current
            was = old + asset.name.removeprefix(new)
            if asset.declared_name == new != asset.name and was not in site.project.assets:
                _move(connection, was, asset.name)
        add_decision(connection, Decision(RENAME, new, reason=f"It was called {old}.", details={"from": old}))


def _move(connection: Connection, old: str, new: str) -> None:
    _rewrite_records(connection, old, new)
    for table in (tables.attempts, tables.heads, tables.decisions, tables.effects, tables.jobs):
        connection.execute(table.update().where(table.c.asset == old).values(asset=new))
    for table in (tables.reported, tables.scans, tables.file_digests):
        connection.execute(table.delete().where(table.c.asset == old))


def _rewrite_records(connection: Connection, old: str, new: str) -> None:
    columns = tables.attempts.c
    update = tables.attempts.update().where(columns.id == bindparam("number"))
    ids = connection.scalars(select(columns.id).where(columns.record.contains(f'"{old}"', autoescape=True))).all()
    for chunk in in_chunks(ids):
        attempts = map(decode, connection.scalars(select(columns.record).where(columns.id.in_(chunk))).all())
        connection.execute(update, [{"number": a.id, "record": encode(_renamed(a, old, new))} for a in attempts])


def _renamed(attempt: Attempt, old: str, new: str) -> Attempt:
    inputs = tuple(
        replace(pinned, asset=new, pins=tuple(pin._replace(asset=new) for pin in pinned.pins))
        if pinned.asset == old
        else pinned
        for pinned in attempt.inputs
    )
    return replace(attempt, asset=new if attempt.asset == old else attempt.asset, inputs=inputs)
