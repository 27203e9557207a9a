import math

import pytest

from asset_checks.gates import Rival, judge_latency, judge_metric
from fullcount.project.release import Gate


def rows(overall=0.8, **cities):
    found = [{"slice_column": None, "slice_value": None, "row_count": 500, "metric": "auc", "value": overall}]
    for city, (size, value) in cities.items():
        found.append({"slice_column": "city", "slice_value": city, "row_count": size, "metric": "auc", "value": value})
    return found


def verdict(measured, rival=None, **gate):
    return judge_metric("gate", Gate(**{"metric": "auc", **gate}), measured, rival)


@pytest.mark.parametrize("bound", [{"at_least": 0}, {"at_most": 1}, {"at_least": 0, "against": "champion"}])
@pytest.mark.parametrize("measured", [rows(None), rows(math.nan), rows(math.inf), rows(-math.inf), []])
def test_evidence_that_is_missing_or_not_finite_never_passes(measured, bound):
    found = verdict(measured, **bound)
    assert (found.passed, found.is_measured) == (False, False)


def test_a_metric_that_the_evaluation_lacks_fails():
    assert not verdict(rows(), metric="recall", at_least=0).passed


def test_one_weak_slice_fails_the_gate_and_is_named_unless_it_is_too_small_to_judge():
    measured = rows(north=(400, 0.9), south=(100, 0.5))
    assert verdict(measured, at_least=0.7, each="city").summary == "auc is 0.5 for 'south'"
    lenient = verdict(measured, at_least=0.7, each="city", min_rows=101)
    assert (lenient.passed, [item["passed"] for item in lenient.evidence]) == (True, [True, None])
    assert not verdict(measured, at_least=0, each="city", min_rows=401).passed


@pytest.mark.parametrize(
    ("rival", "passed"),
    [(None, True), (Rival(1, rows(0.8)), True), (Rival(1, rows(0.81)), False), (Rival(1, trouble="gone"), False)],
)
def test_a_candidate_may_fall_short_of_the_champion_by_the_declared_margin_only(rival, passed):
    assert verdict(rows(0.79), rival, against="champion", at_least=-0.01).passed is passed


@pytest.mark.parametrize(("slow_calls", "passed"), [(5, True), (6, False)])
def test_latency_is_judged_at_its_percentile(slow_calls, passed):
    timings = [50.0] * slow_calls + [1.0] * (100 - slow_calls)
    assert judge_latency("fast", Gate(latency_ms=10), timings).passed is passed


@pytest.mark.parametrize(
    ("release", "message"),
    [
        ({"gates": {"g": {"metric": "error"}}}, "Give the metric a bound"),
        ({"gates": {"g": {"metric": "error", "at_most": "nan"}}}, "finite"),
        ({"gates": {"g": {"metric": "error", "at_most": 1, "each": "citty"}}}, "Did you mean `city`?"),
        ({"gates": {"g": {"latency_ms": 5, "at_most": 1}}}, "`at_most` does not go with `latency_ms`"),
        ({"gates": {"schema": {"latency_ms": 5}}}, "Choose another name"),
        ({"monitor": None}, "`monitor` is empty"),
        ({"monitor": {"on_breach": "rollback"}}, "there are none"),
        ({"monitor": {"ignore": "colour"}}, "not among the model's `features`"),
        ({"monitor": {"checks": {"quick": {"latency_ms": 5}}}}, "of the champion alone"),
        ({"challenger": {"gates": {"quick": {"latency_ms": 5}}}}, "does not depend on new data"),
        ({"challenger": {"alias": "champion", "gates": {"any": {"metric": "mae", "at_most": 1}}}}, "another alias"),
        ({"alias": "latest"}, "MLflow reserves"),
        ({"approval": {"by": "lead", "on_timeout": "approve"}}, "`approve` is not allowed"),
        (
            {"sections": {"datasets": {"d": {"python": "model.py:f", "inputs": "trip_time@champ"}}}},
            "trip_time@champion",
        ),
    ],
)
def test_a_wrong_release_setting_is_refused_with_its_line(project, trips, release, message):
    trips(**release)
    called = project.call("status")
    assert (called.status, message in called.err, "fullcount.yaml line" in called.err) == (2, True, True), called.err
