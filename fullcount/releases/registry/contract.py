"""What releases need of a registry. No change is retried by itself, and none can compare and set."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from fullcount.errors import FullcountError, TransientError

EFFECT_TAG = "fullcount.effect"


def as_key(name: str) -> str:
    """MLflow refuses most punctuation in a key, as in recall@10."""
    return "".join(sign if sign.isalnum() or sign in "_- " else "_" for sign in name)[:200] or "_"


class Unreachable(TransientError):
    """The registry gave no usable answer. That says nothing of what it holds, or of whether a change was made."""


class Unusable(FullcountError):
    """A version's files do not load and predict."""


class Unfetched(TransientError):
    """The registry answers, but a version's files could not be downloaded. That says nothing of the model."""


@dataclass(frozen=True)
class Version:
    number: int
    created: int  # tells it from a version with the same number in a model that was deleted and made again
    effect: str = ""  # the identity of the effect that registered it, if one of ours did


class Registry(Protocol):
    """Any method may raise Unreachable. A change that the registry refuses raises NotApplied."""

    @property
    def address(self) -> str:
        """A server's address without secrets, or nothing for a registry in a file."""

    def aliases(self, model: str) -> dict[str, int]: ...

    def versions(self, model: str) -> list[Version]:
        """Return all, oldest first. One may be left out if another is deleted meanwhile, so absence is no proof."""

    def version(self, model: str, number: int) -> Version | None: ...

    def registered_by(self, model: str, effect: str) -> Version | None:
        """Return the oldest version that an effect has made."""

    def register(self, model: str, effect: str, package: str, lineage: Mapping[str, str]) -> Version:
        """Make a new version from a package in the store, whether or not the effect has made one before."""

    def set_alias(self, model: str, alias: str, number: int) -> None: ...

    def delete_version(self, model: str, number: int) -> None:
        """Delete a version, and with it each alias that points at it."""

    def examine(self, model: str, number: int, fingerprint: str, sample: str) -> bool:
        """Fetch a version's files, and say whether they have the fingerprint. If so, try them on the stored sample."""

    def rehearse(self, package: str, sample: str) -> tuple[str, Any]:
        """Return a stored sample as a request to a scoring server has it, and a stored package's predictions for it."""

    def take_copy(self, model: str, number: int) -> tuple[str, str]:
        """Return a version's fingerprint, and the name in the store of a package with its files. Nothing is loaded."""
