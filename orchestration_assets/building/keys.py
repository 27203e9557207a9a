"""The two keys of a partition: one for its computation, and one for the verdict on it."""

from typing import Any, NamedTuple

from fullcount.digests import digest_of, digest_of_text
from fullcount.periods import Cadence
from fullcount.records import Pinned, Source
from orchestration_assets.tasks.recipe import Recipe

CADENCE = "cadence"  # a part of the key, because a day, a week and a month can have the same partition key
_HALF = 32


class Keys(NamedTuple):
    computation: str
    audit: str  # the first half is for the checks; the second says when the branch must be evaluated again
    own_parts: dict[str, str]


class KeyMaker:
    def __init__(self, recipe: Recipe[Any], cadence: Cadence | None) -> None:
        self.shared_parts = recipe.parts | ({CADENCE: cadence.value} if cadence else {})
        self._checked_inputs = recipe.checked_inputs
        self._code = digest_of(self.shared_parts)
        self._checks = digest_of([recipe.checks, cadence])  # all that is compared once a feed's files are gone

    def keys(self, partition: str, inputs: tuple[Pinned, ...], sources: tuple[Source, ...], branch: str) -> Keys:
        checks, parts = self._checks, {f"file {source.path}": source.digest for source in sources}
        for pinned in inputs:
            if pinned.name in self._checked_inputs:
                checks += pinned.digest
            else:
                parts[f"input {pinned.name}"] = pinned.digest
        audit = digest_of_text(checks)[:_HALF] + branch[:_HALF]
        return Keys(digest_of_text(f"{self._code} {partition} {parts}"), audit, parts)


def have_same_checks(one: str, other: str) -> bool:
    """Compare two audit keys, whatever their branches say."""
    return one[:_HALF] == other[:_HALF]
