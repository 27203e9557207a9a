"""What a held or failed partition means for readers, and what to do about it."""

import shlex

from fullcount.project.asset import Asset
from fullcount.records import DRIFTED, SCHEMA, Attempt, Head, Status
from fullcount.store.local import Store
from fullcount.wording import counted, label


def readers_get(store: Store, heads: dict[str, Head], partition: str) -> str:
    if pin := heads[partition].served:
        if not store.holds(pin.artifact):
            return "A query that reads it fails. The other partitions can be read."
        return f"Readers still get the last good version, with {counted(pin.rows, 'row')}."
    newest = max((key for key, head in heads.items() if head.served_id), default=None)
    if newest is None:
        return "Readers get nothing yet."
    return f"Readers still get data up to {newest}." if newest < partition else "Readers get the other partitions."


def next_step(attempt: Attempt, heads: dict[str, Head]) -> str:
    target = label(attempt.asset, attempt.partition)
    origin = "source" if attempt.was_fetched else "file" if attempt.sources else "code"
    mend = {"source": "Fix the source", "file": "Ask for the file again", "code": "Fix the code or its input"}[origin]
    if attempt.can_be_accepted:
        accept = f'if it is right: fullcount accept {target} --reason "..."'
        if attempt.was_fetched and heads[attempt.partition].served_id:  # to accept a purge would give up the rows
            remove = f'to drop the new rows and keep the published ones: fullcount remove {target} --reason "..."'
            return f"{mend}; or {remove}; or {accept}"
        return f"{mend}; or {accept}"
    if attempt.status is Status.HELD and all(problem.check == SCHEMA for problem in attempt.problems):
        return f"Correct the {origin} or the declaration, then run again."
    return (
        "Run again when that is fixed."
        if attempt.status is Status.FAILED and not attempt.note.startswith(DRIFTED)
        else ""
    )


def command_line(*words: str) -> str:
    """Return a command that is safe to paste into a shell. The empty key of an unpartitioned asset is left out."""
    return shlex.join(["fullcount", *filter(None, words)])


def decision_command(verb: str, asset: str, partition: str, reason: str) -> str:
    return command_line(verb, asset, partition, "--reason", reason)


def rebuild_command(asset: str, partition: str) -> str:
    return command_line("run", asset, *(("--from", partition, "--to", partition) if partition else ()), "--force")


def what_stands(store: Store, asset: Asset, heads: dict[str, Head], partition: str) -> str:
    """Nobody reads the rows of a model's gates or release."""
    if asset.kind.promotes_candidates:  # its reasons say where the alias is, which may be unknown
        return ""
    if asset.kind.is_exported:  # only the target knows
        return ""
    if asset.kind.judges_candidates:
        return (
            f"This candidate is not released, and any champion stays. See `fullcount releases {asset.declared_name}`."
        )
    return readers_get(store, heads, partition)
