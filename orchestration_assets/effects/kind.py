"""An effect of the user's own, as the engine, `explain` and `check` know it."""

from collections.abc import Iterator
from datetime import timedelta

from asset_checks.outcomes import Outcome, outcome_of
from fullcount.assignment import Assignment
from fullcount.decisions.renames import if_renamed, with_the_same_inputs
from fullcount.digests import digest_of
from fullcount.effects.model import DECLARED, Effect, State
from fullcount.monitoring.advice import command_line
from fullcount.partitions.timeline import Timeline
from fullcount.project.asset import Asset
from fullcount.project.base import Location
from fullcount.project.effect import EFFECT, DeclaredEffect
from fullcount.records import Attempt, Result
from fullcount.releases.findings import Finding, Found
from fullcount.secrecy import without_secrets
from fullcount.site import Site
from fullcount.user_code.identity import python_parts
from orchestration_assets.effects.permission import EffectPermission
from orchestration_assets.lint.functions import require_name, require_signature
from orchestration_assets.lint.linter import Linter
from orchestration_assets.protocol.kind import AssetKind
from orchestration_assets.protocol.look import Look
from orchestration_assets.protocol.permission import Permission
from orchestration_assets.protocol.recipe import Recipe
from orchestration_assets.protocol.recoveries import RUN, Case, Options, for_a_halted_change, for_an_unknown_effect

_APPLIED = "applied"


class Effects(AssetKind[DeclaredEffect]):
    declared = EFFECT
    output = "A change to an outside system"
    group = "effects"
    # That an effect was applied once says nothing of the outside system after other effects.
    reuses_earlier_results = False

    def recipe(self, site: Site, asset: Asset) -> Recipe[DeclaredEffect]:
        """The code is no part of the key, so an edit retries what has failed, and repeats nothing that was applied."""
        effect = self.spec_of(asset)
        functions = filter(None, (effect.apply, effect.observe, effect.compensate))
        code = [python_parts(site.project.root, name) for name in functions]
        return Recipe(effect, {"parameters": digest_of(effect.params)}, {"code": code})

    def permission(self, timeline: Timeline, asset: Asset) -> Permission:
        return EffectPermission(timeline, asset)

    def refusals(self, timeline: Timeline, assets: list[Asset]) -> Iterator[tuple[Location, str]]:
        """Under a new name, all that was sent would be sent again."""
        for asset, old in with_the_same_inputs(timeline.site, assets):
            if "effect" in old.result.details:
                yield asset.location, if_renamed(old.asset, asset.name, "all that it has sent would be sent again")

    def compute(self, recipe: Recipe[DeclaredEffect], assignment: Assignment) -> Result:
        from orchestration_assets.effects.task import compute

        return compute(recipe, assignment)

    def poll(self, spec: DeclaredEffect) -> timedelta | None:
        return spec.poll if spec.observe and spec.recheck else None

    def compare(self, site: Site, asset: Asset, deadline: float) -> Look:
        """What is gone is put on record, and so is among the open findings."""
        from fullcount.effects.declared import observe_again

        if not (error := observe_again(site, asset.name)):
            return Look([])
        message = f"{asset.name} cannot be looked at. {without_secrets(error)}"
        return Look([Finding(Found.TARGET_UNREACHABLE, asset.name, "", message)])

    def checks(self, asset: Asset) -> dict[str, str]:
        return {_APPLIED: "The outside system has confirmed the change, or it was found there."}

    def outcome(self, check: str, attempt: Attempt, was_checked: bool) -> Outcome:
        return outcome_of(check, attempt, was_checked, "It was applied.")

    def lint(self, linter: Linter, spec: DeclaredEffect) -> None:
        """Each function gets the effect, and `apply` also those inputs and parameters that it asks for."""
        offered = [*(item.name for item in spec.inputs), *spec.params, "partition"]
        for setting, reference in (("apply", spec.apply), ("observe", spec.observe), ("compensate", spec.compensate)):
            with linter.catching("bad_function", (setting,)):
                if reference and (function := require_name(linter.project.root, reference)):
                    require_signature(function, 1, [], offered if setting == "apply" else [])

    def recoveries(self, case: Case) -> Options:
        return for_a_halted_change(case)

    def effect_recoveries(self, asset: Asset, effect: Effect) -> Options:
        spec, number = self.spec_of(asset), str(effect.id)
        if effect.state is State.UNKNOWN and not spec.observe:
            for seen, flag in (("it is there", "--applied"), ("it is not there", "--not-applied")):
                settle = command_line("effects", "settle", number, flag, "--reason", f"looked, and {seen}")
                yield f"Look for effect {number} in the outside system. If {seen}", settle, RUN
        elif effect.state is State.APPLIED and effect.kind == DECLARED and spec.compensate:
            yield (
                f"To undo effect {number}",
                command_line("effects", "compensate", number, "--reason", "sent by mistake"),
            )
        else:
            yield from for_an_unknown_effect(effect)

    def icon(self, spec: DeclaredEffect) -> str:
        return "python"

    def contract(self, asset: Asset) -> dict[str, str]:
        spec = self.spec_of(asset)
        doubt = f"settled by {spec.observe}" if spec.observe else str(spec.delivery).replace("_", " ")
        undo = "fullcount effects compensate ID --reason TEXT" if spec.compensate else "none is declared"
        return {"effects": f"{spec.apply} ({doubt})", "compensate": undo}

    def outside_change(self, asset: Asset) -> str:
        return f"calls {self.spec_of(asset).apply}"
