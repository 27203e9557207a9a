"""Judge a candidate by its gates. Evidence that is missing or is not a finite number never passes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from fullcount.project.release import Gate
from fullcount.releases.candidates import Verdict
from fullcount.wording import counted, listed, quoted

Rows = Sequence[Mapping[str, Any]]  # of an evaluation: slice_column, slice_value, row_count, metric, value


@dataclass(frozen=True)
class Rival:
    """The champion's metrics, on as much of the candidate's snapshot as it was not trained on."""

    version: int
    rows: Rows = field(default_factory=list)
    own: Rows = field(default_factory=list)  # the candidate's, on the same rows
    scope: str = ""  # in words, unless it is the version as served on the whole snapshot
    trouble: str = ""  # why there are none


def judge_metric(name: str, gate: Gate, rows: Rows, rival: Rival | None) -> Verdict:
    if gate.against and rival and rival.scope:
        verdict = judge_metric(name, gate, rival.own, replace(rival, scope=""))
        # Too few rows that are new to the champion are no fault of the candidate, so an exception may cover that.
        is_measured = judge_metric(name, gate, rows, None).is_measured
        return replace(verdict, summary=f"{verdict.summary} ({rival.scope})", is_measured=is_measured)
    # Any metric shows that a slice exists, so one that lacks just this metric is not overlooked.
    sizes = {row["slice_value"]: row["row_count"] for row in rows if row["slice_column"] == gate.each}
    own, theirs = _values(gate, rows), _values(gate, rival.rows if rival else [])
    evidence = [_finding(gate, value, size, own.get(value), rival, theirs.get(value)) for value, size in sizes.items()]
    judged = [item for item in evidence if item["passed"] is not None]
    failed = [item for item in judged if not item["passed"]]
    if not judged:
        what = f"no {gate.each}" if gate.each else "no evaluation"
        return Verdict(name, gate.predicate, False, f"{what} has {counted(gate.min_rows, 'row')}", evidence, False)
    summary = listed([_in_words(gate, item, rival) for item in failed or judged])
    if small := len(evidence) - len(judged):
        summary += f"; {counted(small, 'smaller slice')} not judged"
    if failed and gate.against and rival and rival.trouble:
        summary += f"; the champion could not be evaluated: {rival.trouble}"
    return Verdict(name, gate.predicate, not failed, summary, evidence, all(i["value"] is not None for i in judged))


def judge_latency(name: str, gate: Gate, milliseconds: Sequence[float]) -> Verdict:
    assert gate.latency_ms
    if not milliseconds:
        return Verdict(name, gate.predicate, False, "nothing was measured", [], False)
    taken = sorted(milliseconds)[math.ceil(len(milliseconds) * gate.percentile / 100) - 1]
    evidence = {"value": taken, "calls": len(milliseconds), "slowest": max(milliseconds)}
    summary = f"{taken:.1f} ms over {counted(len(milliseconds), 'call')}"
    return Verdict(name, gate.predicate, taken <= gate.latency_ms, summary, [evidence])


def _values(gate: Gate, rows: Rows) -> dict[str | None, float]:
    return {
        row["slice_value"]: row["value"]
        for row in rows
        if (row["slice_column"], row["metric"]) == (gate.each, gate.metric)
        and row["value"] is not None
        and math.isfinite(row["value"])
    }


def _finding(
    gate: Gate, part: str | None, size: int, own: float | None, rival: Rival | None, theirs: float | None
) -> dict[str, Any]:
    found: dict[str, Any] = {**({"slice": part} if gate.each else {}), "rows": size, "value": own}
    if gate.against:
        found |= {"champion": theirs, "champion_version": rival.version if rival else None}
    if size < gate.min_rows:
        return found | {"passed": None}
    if own is None or (gate.against and theirs is None):
        return found | {"passed": own is not None and rival is None}  # the first champion has none to beat
    # Rounded, or 0.79 - 0.8 would miss a bound of -0.01.
    value = round(own - theirs, 12) if gate.against and theirs is not None else own
    is_low, is_high = (
        gate.at_least is not None and value < gate.at_least,
        gate.at_most is not None and value > gate.at_most,
    )
    return found | {"passed": not (is_low or is_high)}


def _in_words(gate: Gate, item: dict[str, Any], rival: Rival | None) -> str:
    text = f"{gate.metric} is {_figure(item['value'])}" + (f" for {quoted(item['slice'])}" if gate.each else "")
    if not gate.against:
        return text
    if not rival:
        return f"{text}, with no champion yet"
    if item["champion"] is None:
        return f"{text}, and version {rival.version} has no figure"
    return f"{text} against {_figure(item['champion'])} of version {rival.version}"


def _figure(value: float | None) -> str:
    return "missing or not a number" if value is None else f"{value:.4g}"
