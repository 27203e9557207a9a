"""An export, as the engine, `explain` and `check` know it."""

from datetime import timedelta

from asset_checks.outcomes import Outcome, outcome_of
from fullcount.assignment import Assignment
from fullcount.destinations.targets.addresses import title
from fullcount.digests import digest_of
from fullcount.monitoring.advice import rebuild_command
from fullcount.project.asset import Asset
from fullcount.project.export import EXPORT, Export, Format
from fullcount.records import Attempt, Result, Status
from fullcount.site import Site
from fullcount.wording import counted
from orchestration_assets.exports.journal import newest_at
from orchestration_assets.lint.linter import Linter
from orchestration_assets.protocol.kind import AssetKind
from orchestration_assets.protocol.look import Look
from orchestration_assets.protocol.recipe import Recipe
from orchestration_assets.protocol.recoveries import Case, Options, for_a_halted_change

_ICONS = {Format.DELTA: "deltalake", Format.XLSX: "excel", None: "sql"}


class Exports(AssetKind[Export]):
    declared = EXPORT
    output = "A verified copy in another system"
    group = "exports"
    # That rows were written once says nothing of the target after other rows were.
    reuses_earlier_results = False
    checked_when = (Status.PUBLISHED, Status.FAILED)

    def recipe(self, site: Site, asset: Asset) -> Recipe[Export]:
        export = self.spec_of(asset)
        parts = {"target": digest_of([title(site.project.root, export), export.format, export.columns])}
        parts |= {"time zone": site.project.settings.timezone} if export.format is Format.XLSX else {}
        parts |= {"formulas": export.formulas.value} if export.format is Format.CSV else {}
        return Recipe(export, parts, {})

    def compute(self, recipe: Recipe[Export], assignment: Assignment) -> Result:
        from orchestration_assets.exports.task import write

        return write(recipe.spec, assignment)

    def left_outside(self, site: Site, recipe: Recipe[Export]) -> dict[str, str]:
        newest = newest_at(site.ledger, title(site.project.root, recipe.spec))
        return {key: effect.identity for key, effect in newest.items()}

    def clear(self, recipe: Recipe[Export], assignment: Assignment) -> None:
        from orchestration_assets.exports.task import remove

        remove(recipe.spec, assignment)

    def poll(self, spec: Export) -> timedelta:
        return spec.poll

    def compare(self, site: Site, asset: Asset, deadline: float) -> Look:
        from orchestration_assets.exports.drift import compare

        return compare(site, asset.name, self.spec_of(asset), deadline)

    def checks(self, asset: Asset) -> dict[str, str]:
        return {"read_back": "Read back from the target, the rows have the count and the checksum that were sent."}

    def outcome(self, check: str, attempt: Attempt, was_checked: bool) -> Outcome:
        if attempt.reasons:
            return Outcome(False, " ".join(attempt.reasons))
        return outcome_of(check, attempt, was_checked, f"{counted(attempt.result.rows_out, 'row')} came back the same.")

    def lint(self, linter: Linter, spec: Export) -> None:
        pass  # its columns are checked as those of an input

    def recoveries(self, case: Case) -> Options:
        yield from for_a_halted_change(case)
        if case.is_served:
            yield f"To write {case.target} again if it differs there", rebuild_command(case.asset.name, case.key)

    def icon(self, spec: Export) -> str:
        return _ICONS.get(spec.format, str(spec.format))

    def contract(self, asset: Asset) -> dict[str, str]:
        return {"effects": f"{self.outside_change(asset)} (one partition in one step, and read back)"}

    def outside_change(self, asset: Asset) -> str:
        spec = self.spec_of(asset)
        return f"writes the table {spec.table}" if spec.table else f"writes {spec.format} files"
