"""Branch edges: gather the evidence that a condition names, and choose the path."""

import json
import math
from collections import Counter
from decimal import Decimal
from typing import Any

from fullcount.digests import digest_of
from fullcount.edges.pins import Pinner, Unready, usable
from fullcount.edges.waits import Ruling
from fullcount.ledger.attempts import attempts_by_id, heads_of
from fullcount.project.asset import Asset
from fullcount.project.edges import Branch, Path
from fullcount.project.inputs import Input
from fullcount.project.predicates import Term
from fullcount.records import Attempt, Head, Pin, Status
from fullcount.site import Site
from fullcount.wording import label

BRANCH = "branch"  # the key of an attempt's evidence under which the choice is stored
OUTCOMES = {True: "true", False: "false", None: "unknown"}
_STATUS = {Path.RUN: None, Path.SKIP: Status.ABSENT, Path.FAIL: Status.FAILED}


class Brancher:
    def __init__(self, site: Site, asset: Asset, pinner: Pinner, heads: dict[str, dict[str, Head]]) -> None:
        assert asset.spec.when
        self._site, self._branch, self._pinner, self._heads = site, asset.spec.when, pinner, heads
        declared = {item.asset: item for item in reversed(asset.other_inputs)}
        self._looked_at = [declared.get(name) or Input.model_validate(name) for name in asset.evidence]

    def pin(self, partition: str) -> dict[str, list[Pin]] | Unready:
        """Return the partitions that are the evidence. One that is absent for good is missing evidence."""
        pins: dict[str, list[Pin]] = {}
        for item in self._looked_at:
            pins[item.asset] = []
            for key in self._pinner.keys_read(item, partition):
                head = self._heads[item.asset].get(key)
                if pin := usable(head):
                    pins[item.asset].append(pin)
                elif not item.allow_gaps and not (head and head.is_absent_for_good):
                    return Unready(f"Waits for {label(item.asset, key)}, which its condition looks at.")
        return pins

    def identity(self, pins: dict[str, list[Pin]]) -> str:
        """Equal identities give equal rulings, so an unchanged branch is not evaluated again."""
        # These figures belong to an attempt, and can change while the rows stay the same.
        counted = {term.asset for term in self._branch.predicate.terms if not term.aggregate and term.name != "rows"}
        served = [self._heads[name][pin.partition].served_id for name in sorted(counted) for pin in pins[name]]
        return digest_of([self._branch.model_dump(), pins, served])

    def rule(self, pins: dict[str, list[Pin]]) -> Ruling:
        branch = self._branch
        values = {term: self._measure(term, pins[term.asset]) for term in branch.predicate.terms}
        outcome = branch.predicate.evaluate(values)
        evidence = {
            "predicate": branch.condition,
            "inputs": {str(term): _storable(value) for term, value in values.items()},
            "outcome": OUTCOMES[outcome],
            "path": branch.path(outcome).value,
        }
        return Ruling({BRANCH: evidence}, _STATUS[branch.path(outcome)], _note(branch, outcome, values))

    def _measure(self, term: Term, pins: list[Pin]) -> Any:
        if not pins:
            return None
        if term.aggregate:
            return self._aggregate(term, pins)
        if term.name == "rows":
            return sum(pin.rows for pin in pins)
        ids = [self._heads[pin.asset][pin.partition].served_id or 0 for pin in pins]
        return sum(getattr(attempt.result, term.name) for attempt in attempts_by_id(self._site.ledger, ids).values())

    def _aggregate(self, term: Term, pins: list[Pin]) -> Any:
        import duckdb

        from fullcount.store.sql import identifier, select_pins, shared_connection

        query = f"SELECT {term.aggregate}({identifier(term.name)}) FROM ({select_pins(self._site.store, pins)})"
        try:
            with shared_connection(self._site.project.zone.key, threads=1).cursor() as cursor:
                value = cursor.execute(query).fetchall()[0][0]
        except duckdb.BinderException:  # no such column, or none that can be added up
            return None
        if isinstance(value, Decimal):
            return float(value)
        return value if value is None or isinstance(value, int | float) else str(value)


def outcome_counts(site: Site, asset: str) -> Counter[str]:
    """Count the outcomes of an asset's branch over its partitions, each by its newest attempt."""
    newest: dict[int, Attempt] = attempts_by_id(
        site.ledger, [h.attempt_id for h in heads_of(site.ledger, asset).values()]
    )
    return Counter(attempt.evidence[BRANCH]["outcome"] for attempt in newest.values() if BRANCH in attempt.evidence)


def _storable(value: Any) -> Any:
    """JSON has no NaN or infinity. What came back from the ledger as null would look like news at every tick."""
    return json.dumps(value) if isinstance(value, float) and not math.isfinite(value) else value


def _note(branch: Branch, outcome: bool | None, values: dict[Term, Any]) -> str:
    figures = ", ".join(f"{term} is {'missing' if value is None else value}" for term, value in values.items())
    if outcome is not None:
        return f"Its condition `{branch.condition}` is {OUTCOMES[outcome]}: {figures}."
    advice = "" if branch.if_unknown else " Say what to do in that case with `unknown:` run, skip or fail."
    return f"Its condition `{branch.condition}` cannot be evaluated: {figures}.{advice}"
