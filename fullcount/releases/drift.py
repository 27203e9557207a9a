"""Compare one look at the registry with the ledger. These rules read nothing and change nothing."""

from collections.abc import Iterator
from dataclasses import dataclass

from fullcount.effects.model import Effect
from fullcount.project.release import OnDrift
from fullcount.releases.findings import Finding, Found
from fullcount.releases.line import Champion, Line, number_of, target_of
from fullcount.releases.managed import Managed, in_words


@dataclass(frozen=True)
class Look:
    version: int | None  # that the alias points at
    champion: Champion | None  # the same, if the ledger knows that version
    gone: tuple[Champion, ...]  # deleted, and not by us
    challenger: int | None = None  # where that alias points


def is_explained(line: Line, look: Look) -> bool:
    """Say whether the alias is where the ledger has it, or at either end of the move that is under way."""
    if look.champion == line.recorded and look.version == number_of(line.recorded):
        return True
    move = line.open_move
    return bool(move and (look.version == move.expected["version"] or look.champion == target_of(move)))


def late_write(line: Line, look: Look) -> Effect | None:
    """Return the move of ours that would have put the alias where it is, if a request for it is unaccounted for."""
    suspects = (move for move in line.moves if move.strays and look.champion and target_of(move) == look.champion)
    return next(suspects, None)


def drift_in(model: Managed, line: Line, look: Look, is_moved: bool) -> Iterator[Finding]:
    advice = (
        f"Promotions are paused. Accept it with `fullcount drift adopt {model.name} --reason ...`, "
        f"or undo it with `fullcount drift restore {model.name} --reason ...`."
    )
    if is_moved and model.policy.on_drift is OnDrift.ADOPT:
        advice = f"The next run adopts it if it passes the gates: see `fullcount releases {model.name}`. {advice}"
    if is_moved:
        what = "deleted" if look.version is None else f"moved to version {look.version}"
        message = f"{model.title} was {what} by someone else; the ledger has {in_words(number_of(line.recorded))}."
        taken = (
            f"{model.title} is in use already: someone else has set it to version {look.version}. Promotions are "
            f"paused. Take it over with `fullcount drift adopt {model.name} --reason ...`, or choose another `alias`."
        )
        message = f"{message} {advice}" if line.moves else taken
        yield Finding(Found.ALIAS_DRIFT, model.asset, in_words(look.version), message)
    for champion in look.gone:
        message = f"{model.name} version {champion.version} was deleted by someone else. {advice}"
        yield Finding(Found.VERSION_DELETED, model.asset, in_words(champion.version), message)


def replaced(model: Managed, champion: Champion) -> Finding:
    message = (
        f"The files of {model.name} version {champion.version} are not the ones that were released. Promotions are "
        f"paused. `fullcount drift restore {model.name} --reason ...` registers the released ones again, and "
        "`drift adopt` accepts these."
    )
    return Finding(Found.ARTIFACT_REPLACED, model.asset, in_words(champion.version), message)
