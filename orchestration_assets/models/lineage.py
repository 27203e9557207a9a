"""The tags with which a candidate is registered."""

from collections.abc import Iterable

from fullcount.releases.candidates import Candidate
from fullcount.releases.registry.contract import as_key
from fullcount.releases.registry.mlflow_registry import DIGEST_TAG, METRIC_PREFIX


def lineage_of(project: str, candidate: Candidate, evidence: str, waits: Iterable[str] = ()) -> dict[str, str]:
    decision = [gate.in_words for gate in candidate.gates] + [f"It has the {wait}." for wait in waits]
    return {
        "fullcount.project": project,
        DIGEST_TAG: candidate.files.digest,
        "fullcount.snapshot": candidate.snapshot,
        "fullcount.window": candidate.window,
        "fullcount.evidence": evidence.partition(".")[0],
        "fullcount.decision": " ".join(decision)[:4000] or "No gate or approval is declared.",
        **{f"{METRIC_PREFIX}{as_key(name)}": repr(value) for name, value in candidate.metrics.items()},
    }
