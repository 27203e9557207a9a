"""An explanation for people. Long lists are cut, and `--json` has them whole."""

import json
from collections.abc import Callable, Hashable, Iterable, Iterator
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from fullcount.freshness.phrases import local_time
from fullcount.jobs.journal import JOB_BRANCH
from fullcount.records import Status
from fullcount.wording import counted, label, listed, quoted, some_partitions
from orchestration_assets.explain.changes import Change
from orchestration_assets.explain.explanation import Explanation
from orchestration_assets.explain.trail import Stage

_MOST_LINES, _MOST_ROWS, _MOST_PARTITIONS = 25, 5, 3
_SHORT_ID = 8


class Prose:
    def __init__(self, told: Explanation, zone: ZoneInfo) -> None:
        self._told, self._zone = told, zone
        self._changes = [*told.partitions, *told.causes]

    def lines(self) -> Iterator[str]:
        if run := self._told.run:
            yield f"Run {run.id} ({run.trigger}, {self._time(run.started_at)}): {run.ending}.\n"
        sections = {
            "What happened": (self._happened(), "Nothing is held, failed or waiting."),
            "What existed before": (self._before(), "Nothing that this concerns was published."),
            "What changed": (self._changed(), "Nothing."),
            "Outside systems": (self._outside(), "Nothing was sent to any."),
            "What was retried": (self._retried(), "Nothing."),
            "Who is affected": (self._consumers(), "No other asset."),
            "Where the rows went": (map(_stage, self._told.rows), "None were read."),
        }
        for title, (lines, otherwise) in sections.items():
            found = list(lines) or [otherwise]
            rest = [f"…and {len(found) - _MOST_LINES:,} more lines. --json has all."] if found[_MOST_LINES:] else []
            yield "\n  ".join([title, *found[:_MOST_LINES], *rest]) + "\n"
        yield "\n  ".join(["What you can safely do", *(list(self._recoveries()) or ["Nothing needs doing."])])

    def _happened(self) -> Iterator[str]:
        shown = (change for change in self._changes if change.is_trouble or not self._told.run)
        for where, (first, *_) in _grouped(shown, lambda change: (change.state, change.state_now, *change.reasons)):
            later = [f"A later attempt has left it {first.state_now}."] if first.state_now else []
            yield " ".join([f"{where} {first.state}{':' if first.reasons else '.'}", *first.reasons, *later])
            for row in first.failing_rows[:_MOST_ROWS]:
                value = "" if row.value is None else f"{quoted(row.value)} "
                yield f"  {row.place}{f', column {row.column}' if row.column else ''}: {value}{row.cause}"
            if not self._told.run:
                yield from _values(first.evidence)

    def _before(self) -> Iterator[str]:
        shown = (change for change in self._changes if change.before or change.is_trouble)
        for where, changes in _grouped(shown, lambda change: (change.effect_on_readers, change.state_now)):
            if not (versions := [change.before for change in changes if change.before]):
                yield f"{where}: nothing was published{'' if changes[0].state_now else ', so readers do not get it'}."
                continue
            rows, since = sum(version.rows for version in versions), max(version.published_at for version in versions)
            stays = " Readers still get that version." if changes[0].is_trouble and not changes[0].state_now else ""
            yield f"{where}: {counted(rows, 'row')}, published {self._time(since)}.{stays}"

    def _changed(self) -> Iterator[str]:
        yield from self._told.champions
        attempted = (change for change in self._changes if change.run)
        for where, changes in _grouped(attempted, lambda change: (change.state, change.effect_on_readers, change.work)):
            yield f"{where}: {self._outcome(changes)}"
        for made in self._told.decisions:
            if made.kind != JOB_BRANCH:
                where, when = label(made.asset, made.partition), self._time(made.at)
                yield f"{where}: {made.kind} by {made.author} on {when}: {made.reason}"
        for change in reversed(self._told.history):
            yield " ".join([f"Earlier: {self._outcome([change])}", *change.reasons])

    def _outcome(self, changes: list[Change]) -> str:
        first = changes[0]
        text = (
            first.effect_on_readers
            if first.state == Status.PUBLISHED
            else f"{first.state} and {first.effect_on_readers}"
        )
        if first.state == Status.PUBLISHED:
            text += f" ({counted(sum(change.after.rows for change in changes if change.after), 'row')}, {first.work})"
        if first.at and first.run and len(changes) == 1 and not (self._told.run and self._told.run.id == first.run):
            text += (
                f" on {self._time(first.at)} by {first.run if len(first.run) < 20 else f'run {first.run[:_SHORT_ID]}'}"
            )
        reasons = list(dict.fromkeys(change.why for change in changes if change.why))
        return f"{text}, after {listed(reasons, 2)}." if reasons else f"{text}."

    def _outside(self) -> Iterator[str]:
        for effect in self._told.effects:
            whose, calls = label(effect.asset, effect.partition), counted(effect.calls, "call")
            what = (
                f"effect {effect.id}"
                if effect.target == whose
                else f"effect {effect.id} ({effect.kind}, {effect.target})"
            )
            yield f"{whose}: {what} is {effect.state} after {calls}. {effect.note}".rstrip()
            yield from _values({"expected to find": effect.expected, "result": effect.result})

    def _retried(self) -> Iterator[str]:
        for change in self._changes:
            where = label(change.asset, change.partition)
            yield from (f"{where}, try {number}: {error}" for number, error in enumerate(change.retried, start=1))
        jobs = (made for made in self._told.decisions if made.kind == JOB_BRANCH)
        yield from (f"{label(made.asset, made.partition)}, job {made.reason}" for made in jobs)

    def _consumers(self) -> Iterator[str]:
        owners_differ = len({group.owner for group in self._told.consumers}) > 1
        for group in self._told.consumers:
            owner = f" ({group.owner})" if group.owner and owners_differ else ""
            yield f"{some_partitions(group.asset, group.partitions)}: {group.impact}{owner}"

    def _recoveries(self) -> Iterator[str]:
        targets = list(dict.fromkeys((each.asset, each.partition) for each in self._told.recoveries))
        for recovery in self._told.recoveries:
            if (recovery.asset, recovery.partition) in targets[:_MOST_PARTITIONS]:
                yield f"{recovery.when}:"
                yield from (f"    {command}" for command in recovery.commands)
        if rest := targets[_MOST_PARTITIONS:]:
            yield f"For {counted(len(rest), 'more partition')}, see `fullcount explain ASSET PARTITION`, or --json."

    def _time(self, moment: datetime) -> str:
        return local_time(moment, self._zone)


def _grouped(changes: Iterable[Change], likeness: Callable[[Change], Hashable]) -> Iterator[tuple[str, list[Change]]]:
    groups: dict[tuple[str, Hashable], list[Change]] = {}
    for change in changes:
        groups.setdefault((change.asset, likeness(change)), []).append(change)
    for (asset, _), alike in groups.items():
        yield some_partitions(asset, [change.partition for change in alike]), alike


def _values(values: dict[str, Any]) -> Iterator[str]:
    return (f"  {name}: {json.dumps(value, ensure_ascii=False)}" for name, value in values.items() if value)


def _stage(stage: Stage) -> str:
    inputs = [f"{name} {rows:,}" for name, rows in stage.inputs.items()]
    origin = listed(stage.files, 2) if stage.files else listed(inputs, 6)
    fates = [f"{lines:,} skipped ({reason})" for reason, lines in stage.skipped.items()]
    fates += [f"{rows:,} {fate}" for fate, rows in (("quarantined", stage.quarantined), ("held", stage.held)) if rows]
    taken = f"{stage.rows_in:,} in{f' ({origin})' if origin else ''}"
    return (
        f"{some_partitions(stage.asset, stage.partitions)}: {taken} → {', '.join([*fates, f'{stage.rows_out:,} out'])}"
    )
