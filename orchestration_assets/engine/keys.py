"""The keys of a partition: one for its computation, one for its checks, and one for its branch."""

from typing import Any, NamedTuple

from fullcount.digests import digest_of, digest_of_text
from fullcount.periods import Cadence
from fullcount.records import Pinned
from fullcount.sources.parts import data_files
from orchestration_assets.protocol.recipe import CADENCE, Recipe
from orchestration_assets.protocol.supply import Supplied

_SHORT = 32


class Keys(NamedTuple):
    computation: str
    audit: str
    branch: str
    parts: dict[str, str]  # of the computation, as far as they are this partition's own


class KeyMaker:
    def __init__(self, recipe: Recipe[Any], cadence: Cadence | None) -> None:
        self.shared_parts = recipe.parts | ({CADENCE: cadence.value} if cadence else {})
        self._checked_inputs = recipe.checked_inputs
        self._code = digest_of(self.shared_parts)
        self._checks = digest_of([recipe.checks, cadence])

    def keys(self, partition: str, supplied: Supplied, checked: tuple[Pinned, ...], branch: str) -> Keys:
        checks = self._checks + "".join(pinned.digest for pinned in checked)
        parts = {f"file {source.path}": source.digest for source in supplied.sources}
        parts |= {f"file {file.path}": "lost" for file in data_files(supplied.sources) if file.is_lost}
        for pinned in supplied.inputs:
            if pinned.name in self._checked_inputs:
                checks += pinned.digest
            else:
                parts[f"input {pinned.name}"] = pinned.digest
        computation = digest_of_text(f"{self._code} {partition} {parts}")
        return Keys(computation, digest_of_text(checks)[:_SHORT], branch[:_SHORT], parts)
