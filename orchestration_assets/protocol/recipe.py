"""How an asset is made, and the parts of its key that all its partitions share."""

from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from fullcount.digests import digest_of
from fullcount.project.checks import OwnCheck
from fullcount.project.columns import Column

Spec = TypeVar("Spec")
CADENCE = "cadence"  # a part of the key, because a day, a week and a month can have the same partition key


@dataclass(frozen=True)
class Recipe(Generic[Spec]):
    spec: Spec
    parts: dict[str, str]  # what decides the result, by a name that `run --dry-run` can show
    checks: dict[str, Any]  # what decides only the verdict
    texts: dict[str, str] = field(default_factory=dict)  # SQL and templates, as they were when keyed
    checked_inputs: tuple[str, ...] = ()  # inputs that are only checked, and so are no part of the key
    own_checks: dict[str, OwnCheck] = field(default_factory=dict)  # with each query's text in place of its file
    declared_key: str = ""  # of all that its whole stored history must follow, whatever a run asks for
    columns: dict[str, Column] = field(default_factory=dict)  # of its own rows, with those of a pandera model

    @property
    def code_version(self) -> str:
        return digest_of([self.parts, self.checks])[:16]
