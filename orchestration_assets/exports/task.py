"""Write one partition to its target, or take it away, as an effect."""

import time
from collections.abc import Callable
from dataclasses import replace

from sqlalchemy import Connection, func, select

from fullcount.assignment import Assignment
from fullcount.destinations.targets.addresses import target_of
from fullcount.destinations.targets.protocol import Rows, Target, types_of
from fullcount.effects.journal import add_intent, effects_where, select_effects, update_effect
from fullcount.effects.model import REMOVAL, UNSETTLED, WRITE, Driver, Effect, Intent, NotApplied, State, Values
from fullcount.effects.protocol import carry_out, is_busy
from fullcount.errors import FullcountError, TransientError
from fullcount.ledger.attempts import head_of
from fullcount.ledger.tables import effects
from fullcount.project.effect import Delivery
from fullcount.project.export import Export, OnDrift
from fullcount.records import Result
from fullcount.site import Site, open_site
from fullcount.wording import label
from orchestration_assets.exports.journal import is_ours, made_at
from orchestration_assets.exports.rows import drift_note, rows_of
from orchestration_assets.tasks.receipts import with_receipt

_OVERTAKEN = "Its input has changed since this run was planned, so nothing was written. Run again."


def write(export: Export, assignment: Assignment) -> Result:
    (pin,), partition = assignment.inputs[0].pins, assignment.partition
    rows = rows_of(assignment.store, pin, export.columns)
    target = target_of(assignment.root, export, assignment.zone, assignment.scratch)
    with open_site(assignment.root) as site:
        earlier = _once_ended(site, target, partition)
        if is_there := _is_there_already(site, export, assignment, target, rows, earlier):
            effect = earlier[-1]
        else:
            with site.ledger.writing() as connection:
                head = head_of(site.ledger, pin.asset, pin.partition)
                if not head or head.served_artifact != pin.artifact:
                    raise FullcountError(_OVERTAKEN)
                change = {"key": assignment.key, "rows": rows.count, "columns": types_of(rows.schema)}
                effect = _intend(connection, assignment, target, earlier, WRITE, change)
            _carry_out(site, export, effect, lambda: target.replace(partition, rows))
    details = {"target": target.title, "write": effect.id, "rows_read_back": rows.count}
    result = Result(content=effect.identity, rows_in=rows.count, details=details, was_done_before=is_there)
    return replace(with_receipt(assignment, result), rows_out=rows.count)


def remove(export: Export, assignment: Assignment) -> None:
    """The assignment's key names the effect that the plan saw as the newest."""
    target, partition = target_of(assignment.root, export, assignment.zone, assignment.scratch), assignment.partition
    with open_site(assignment.root) as site:
        if not is_ours(earlier := _once_ended(site, target, partition)):
            return
        if earlier[-1].kind == WRITE and earlier[-1].identity != assignment.key:
            raise FullcountError(_OVERTAKEN)
        with site.ledger.writing() as connection:
            effect = _intend(connection, assignment, target, earlier, REMOVAL, {})
        _carry_out(site, export, effect, lambda: target.remove(partition))


def _once_ended(site: Site, target: Target, partition: str) -> list[Effect]:
    """Calls for one partition never overlap, so an older one cannot land on top of a newer."""
    while any(map(is_busy, earlier := effects_where(site.ledger, *made_at(target.title, partition)))):
        time.sleep(0.2)
    return earlier


def _is_there_already(
    site: Site, export: Export, assignment: Assignment, target: Target, rows: Rows, earlier: list[Effect]
) -> bool:
    """Raise if what stands there must not be replaced."""
    partition, last = assignment.partition, earlier[-1] if earlier else None
    if last and last.state is State.APPLIED and last.change.get("key") == assignment.key:
        if not (difference := target.difference(partition, rows)):
            return True
        if not (assignment.is_forced or export.on_drift is OnDrift.REPAIR):
            raise FullcountError(drift_note(assignment.asset, export, partition, target.title, difference))
    if not is_ours(earlier) and target.has(partition) and target.difference(partition, rows):
        raise FullcountError(
            f"{target.title} already has other rows for this partition, which this project did not write. "
            "They were left alone. Remove them, or export to another place."
        )
    newest = select(func.max(effects.c.id)).where(
        effects.c.asset == assignment.asset, effects.c.kind == WRITE, effects.c.state == State.APPLIED
    )
    for other in effects_where(site.ledger, effects.c.id == newest.scalar_subquery()):
        if other.target == label(target.title, other.partition):
            target.refuse_mixed_columns(other.partition, other.change["columns"], rows)
    return False


def _intend(
    connection: Connection, assignment: Assignment, target: Target, earlier: list[Effect], kind: str, change: Values
) -> Effect:
    if select_effects(connection, *made_at(target.title, assignment.partition)) != earlier:
        raise TransientError("Another run is writing this partition.")
    if earlier and (last := earlier[-1]).state in UNSETTLED:
        if (last.kind, last.change) == (kind, change | {"nth": len(earlier) - 1}):
            return last
        update_effect(connection, last, state=State.REFUSED, note="A newer intent has taken its place.")
    whose: Values = {"asset": assignment.asset, "partition": assignment.partition, "run_id": assignment.run_id}
    where = label(target.title, assignment.partition)
    intent = Intent(kind=kind, target=where, change=change | {"nth": len(earlier)}, is_ordered=True, **whose)
    return add_intent(connection, intent)


def _carry_out(site: Site, export: Export, effect: Effect, change: Callable[[], None]) -> None:
    """To replace or remove a partition twice is to do it once, so a call of unknown outcome is made again."""
    errors: list[Exception] = []

    def apply(_: Effect) -> None:
        try:
            change()
        except TransientError as error:
            errors.append(error)
            raise
        except (FullcountError, OSError) as error:
            errors.append(FullcountError(str(error)))
            raise NotApplied(str(error)) from None

    driver = Driver(apply, delivery=Delivery.AT_LEAST_ONCE, call_seconds=export.timeout.total_seconds())
    if (effect := carry_out(site.ledger, effect, driver)).state is not State.APPLIED:
        raise errors[0] if errors else TransientError(effect.note or "Another run is writing this partition.")
