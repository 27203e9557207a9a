"""A person's word that held content is right after all."""

from fullcount.errors import FullcountError, UsageError
from fullcount.ledger.attempts import attempts_by_id, heads_of
from fullcount.ledger.decisions import ACCEPT, Decision, decide
from fullcount.records import Attempt, Status
from fullcount.site import Site
from fullcount.wording import label


def accept(site: Site, asset: str, partition: str, reason: str, once: bool) -> Attempt:
    """Record an exception for exactly the content that is held, and return the held attempt."""
    head = heads_of(site.ledger, asset).get(partition)
    if head is None or head.status != Status.HELD:
        raise UsageError(f"{label(asset, partition)} is not held: it is {head.status if head else 'missing'}.")
    held = attempts_by_id(site.ledger, [head.attempt_id])[head.attempt_id]
    if not held.can_be_accepted:
        faults = " ".join(problem.message for problem in held.problems if not problem.acceptable)
        raise FullcountError(
            f"{label(asset, partition)} is damaged or fails its schema, which cannot be accepted. {faults}"
        )
    details = {"once": once, "rows": held.result.rows_out, "problems": held.reasons}
    details |= {"signals": held.evidence["signals"]} if "signals" in held.evidence else {}
    decide(site.ledger, Decision(ACCEPT, asset, partition, held.result.content, reason, details=details))
    return held
