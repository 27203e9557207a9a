"""Partitions that a person has skipped or retracted, and has not brought back."""

from collections.abc import Sequence
from dataclasses import dataclass

from fullcount.ledger.attempts import heads_of
from fullcount.ledger.database import Ledger
from fullcount.ledger.decisions import Decision, decisions_on
from fullcount.records import ROW_COUNT, Head, Problem, Result
from fullcount.wording import label

SKIP, RETRACT, RESTORE = "skip", "retract", "restore"
FILES = "files"  # the key of a decision's details that lists the digests of the files that it turned down
SERVED = "served"  # the key for the attempt that a feed served when the decision was made
_VERBS = {SKIP: "Skipped", RETRACT: "Retracted", RESTORE: "Restored"}


@dataclass(frozen=True)
class Withdrawal:
    decisions: tuple[Decision, ...]  # on one partition since it was last restored, oldest first
    head: Head | None

    @property
    def note(self) -> str:
        return note_of(self.decisions[-1])

    @property
    def since(self) -> float:
        return self.decisions[-1].decided_at

    def is_overtaken_by(self, delivered: Sequence[str]) -> bool:
        """A feed's new delivery is judged like any other. Only the files that were turned down stay out.

        Once such a delivery is published, it stays so whatever becomes of its files.
        """
        newest = self.decisions[-1].details
        if SERVED in newest and self.head and (self.head.served_id or 0) > newest[SERVED]:
            return True
        return not set(delivered) <= {digest for made in self.decisions for digest in made.details.get(FILES, ())}

    def objections(self, result: Result) -> list[Problem]:
        """Retracted rows stay out even if they come again in other bytes, or after a correction."""
        return [
            Problem(
                ROW_COUNT,
                f"These are the same rows that {made.author} retracted ({made.reason}). If they are right after all, "
                f"use `fullcount restore {label(made.asset, made.partition)} --reason TEXT`.",
            )
            for made in self.decisions
            if result.artifact and made.subject in (result.artifact.digest, result.artifact.rows_digest)
        ][-1:]


def note_of(decision: Decision) -> str:
    return f"{_VERBS[decision.kind]} by {decision.author}: {decision.reason}"


def withdrawals(ledger: Ledger, asset: str) -> dict[str, Withdrawal]:
    standing: dict[str, list[Decision]] = {}
    for decision in decisions_on(ledger, asset, [SKIP, RETRACT, RESTORE]):
        if decision.kind == RESTORE:
            standing.pop(decision.partition, None)
        else:
            standing.setdefault(decision.partition, []).append(decision)
    heads = heads_of(ledger, asset) if standing else {}
    return {key: Withdrawal(tuple(decisions), heads.get(key)) for key, decisions in standing.items()}
