"""The small JSON file that stands for an asset whose work is a decision or an effect."""

import json
import uuid
from dataclasses import replace

from fullcount.assignment import Assignment
from fullcount.records import Result


def with_receipt(assignment: Assignment, result: Result) -> Result:
    """Store a result's details as its artifact."""
    path = assignment.scratch / f"{uuid.uuid4().hex}.json"
    path.write_text(json.dumps(result.details, sort_keys=True, indent=1))
    artifact = assignment.store.put(path)
    return replace(result, artifact=artifact, content=result.content or artifact.digest, rows_out=1)
