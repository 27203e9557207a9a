"""Make a candidate the challenger, and judge it beside the champion on rows that have come since."""

from dataclasses import replace

from asset_checks.gates import judge_metric
from fullcount.assignment import Assignment
from fullcount.edges.pins import usable
from fullcount.errors import FullcountError
from fullcount.ledger.attempts import head_of
from fullcount.ledger.coverage import newest_served
from fullcount.project.model import CANDIDATE, Model
from fullcount.project.stages import EVALUATION_DATA
from fullcount.records import Problem, Result
from fullcount.releases.candidates import Verdict, pinned_candidate
from fullcount.releases.challengers import LIVE_AFTER, seat
from fullcount.releases.loading import model_of
from fullcount.releases.managed import managed
from fullcount.site import open_site
from orchestration_assets.models.evaluation import measure
from orchestration_assets.models.lineage import lineage_of
from orchestration_assets.models.rivals import rival_of
from orchestration_assets.models.rows import checked_tables, frame_of
from orchestration_assets.protocol.recipe import Recipe
from orchestration_assets.tasks.receipts import with_receipt


def challenge(recipe: Recipe[Model], assignment: Assignment) -> Result:
    candidate, (pin,) = pinned_candidate(assignment), assignment.input(CANDIDATE).pins
    details = candidate.as_details()
    with open_site(assignment.root) as site:

        def authorise() -> None:
            if usable(head_of(site.ledger, pin.asset, "")) != pin:
                raise FullcountError("A newer candidate has been judged meanwhile. Run again.")

        model = managed(site, assignment.asset, assignment.run_id)
        if not model.line().has_decided_on(candidate.files.digest):
            lineage = lineage_of(site.project.settings.name, candidate, pin.artifact)
            newest, *_ = newest_served(site.ledger, recipe.spec.input) or ("",)
            change = seat(model, candidate.files, lineage, newest, authorise).change
            details |= {"version": change["to"]["version"], LIVE_AFTER: change["after"] if candidate.rival else ""}
    return with_receipt(assignment, Result(content=candidate.files.digest, rows_in=1, details=details))


def judge(recipe: Recipe[Model], assignment: Assignment) -> Result:
    spec, candidate = recipe.spec, pinned_candidate(assignment)
    assert spec.release and spec.release.challenger
    gates, result = spec.release.challenger.gates, Result(content=candidate.files.digest, rows_in=1)
    if not (candidate.rival and any(pinned.name == EVALUATION_DATA for pinned in assignment.inputs)):
        verdicts = [
            Verdict(name, gate.predicate, True, "it has no champion to shadow", []) for name, gate in gates.items()
        ]
    else:
        tables, checked = checked_tables(spec, assignment, EVALUATION_DATA)
        result = replace(checked, content=result.content)
        if result.problems:
            return result
        model = model_of(assignment, candidate.files)
        rows = list(measure(spec, assignment, model, frame_of(tables[EVALUATION_DATA]), candidate.files))
        rival = rival_of(spec, assignment, candidate.rival, ("", ""), model, rows)
        found = (judge_metric(name, gate, rows, rival) for name, gate in gates.items())
        window = result.details["evaluation_window"]
        verdicts = [replace(verdict, summary=f"{verdict.summary}, live on {window}") for verdict in found]
    problems = tuple(Problem(verdict.check, verdict.in_words) for verdict in verdicts if not verdict.passed)
    judged = replace(candidate, gates=[*candidate.gates, *verdicts])
    return with_receipt(assignment, replace(result, problems=problems, details=judged.as_details()))
