"""Partitions that a person has skipped or retracted, and has not brought back."""

from collections.abc import Sequence
from dataclasses import dataclass

from fullcount.ledger.database import Ledger
from fullcount.ledger.decisions import Decision, decisions_on

SKIP, RETRACT, RESTORE = "skip", "retract", "restore"
FILES = "files"  # the key of a decision's details that lists the digests of the files that it turned down


@dataclass(frozen=True)
class Withdrawal:
    decision: Decision

    @property
    def note(self) -> str:
        verb = "Skipped" if self.decision.kind == SKIP else "Retracted"
        return f"{verb} by {self.decision.author}: {self.decision.reason}"

    def is_overtaken_by(self, delivered: Sequence[str]) -> bool:
        """A feed's new delivery is judged like any other. Only the files that were turned down stay out."""
        return not set(delivered) <= set(self.decision.details.get(FILES, ()))


def withdrawals(ledger: Ledger, asset: str) -> dict[str, Withdrawal]:
    newest = {decision.partition: decision for decision in decisions_on(ledger, asset, [SKIP, RETRACT, RESTORE])}
    return {key: Withdrawal(decision) for key, decision in newest.items() if decision.kind != RESTORE}
