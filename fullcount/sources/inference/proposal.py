"""Work out a feed's settings from its files."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from fullcount.errors import BadInput, UsageError
from fullcount.project.columns import NUMBER_TYPES, ColumnType, folded
from fullcount.project.feed import Feed
from fullcount.project.reading import Reading
from fullcount.sources.inference.column_types import Choice, choose_type, odd_files_allowed, settle
from fullcount.sources.inference.delivery import Delivery, delivery_of
from fullcount.sources.inference.evidence import OPTIONS
from fullcount.sources.inference.folder import paths_in
from fullcount.sources.inference.footers import footer_settings, usual
from fullcount.sources.inference.oddities import (
    Findings,
    copies,
    empty_files,
    has_discontinued_column,
    is_habit,
    second_exports,
    strangers,
)
from fullcount.sources.inference.packaging import reading_of
from fullcount.sources.inference.renames import Renames
from fullcount.sources.inference.samples import Sample, sample_or_none
from fullcount.sources.inference.scan import Scan, Scanner, name_for, outline
from fullcount.sources.inference.series import Search
from fullcount.sources.inference.trial import Outcome, try_out
from fullcount.wording import listed, quoted


@dataclass
class Proposal:
    files: str  # relative to the folder
    delivery: Delivery
    left_out: list[str]
    settings: dict[str, Any] = field(default_factory=dict)  # as the project file spells them
    columns: dict[str, Choice] = field(default_factory=dict)
    layouts: list[str] = field(default_factory=list)
    problems: dict[str, str] = field(default_factory=dict)  # by path: what is wrong with it

    @property
    def feed(self) -> Feed:
        every = self.delivery.calendar and self.delivery.calendar.cadence
        columns = {name: choice.column for name, choice in self.columns.items()}
        return Feed.model_validate({"files": self.files, "every": every, "columns": columns, **self.settings})

    def surviving(self, paths: Iterable[str], read: Callable[[str], Scan]) -> list[Scan]:
        """Read each file, and record why any of them cannot be read."""
        scans = []
        for path in paths:
            try:
                scans.append(read(path))
            except (BadInput, OSError) as error:
                self.problems[path] = str(error)
        if not scans:
            raise UsageError(f"None of the files can be read. {next(iter(self.problems.values()))}")
        return scans


def propose(folder: Path, name: str, now: datetime, files: str | None = None, encoding: str | None = None) -> Proposal:
    paths = paths_in(folder)
    files = files or Search(folder, paths, name, encoding, now).pattern()
    delivery = delivery_of(files, paths)
    start = Proposal(files, delivery, sorted(set(paths) - set(delivery.paths)))
    reading = reading_of([folder / path for path in delivery.paths], name, encoding)
    known: set[str] = set()
    scans = start.surviving(delivery.paths, lambda path: outline(folder, path, reading, known))
    start.problems |= strangers(scans)
    scans = [scan for scan in scans if scan.path not in start.problems]
    start.layouts = [layout for layout, _ in Counter(scan.layout for scan in scans).most_common()]
    start.settings = reading.model_dump(mode="json", exclude_defaults=True)
    start.settings |= footer_settings([scan.footer for scan in scans])
    start.settings |= {"units_row": True} if sum(scan.has_units_row for scan in scans) * 2 > len(scans) else {}

    proposal = _completed(start, folder, scans)
    if proposal.settings.get("short_rows"):  # those rows had no say in the types
        start.settings["short_rows"] = True
        proposal = _completed(start, folder, scans)
    # A total with an unusual label, or none, is known only by its sum, which takes the types.
    totals = sum("set `total_row`" in problem for problem in proposal.problems.values())
    if totals * 2 > len(scans) and (label := usual([scan.footer.last_label for scan in scans])) is not None:
        start.settings["total_row"] = label
        return _completed(start, folder, scans)
    return proposal


def _completed(start: Proposal, folder: Path, outlines: list[Scan]) -> Proposal:
    """Read all the rows: once to choose the columns, and again to try the choice."""
    proposal = replace(start, settings=dict(start.settings), problems=dict(start.problems))
    delivery, reading = start.delivery, Reading.model_validate(start.settings)
    scanner, by_path = Scanner(folder, reading, odd_files_allowed(len(outlines))), {one.path: one for one in outlines}
    scans = proposal.surviving(by_path, lambda path: scanner.completed(by_path[path], delivery.day_of(path)))

    def sample(path: str) -> Sample | None:
        return sample_or_none(folder / path, reading)

    renames = Renames(scans, sample)
    first_choices = list(_columns(scans, scanner, renames, ()).values())
    options = [option for setting in OPTIONS if (option := settle(setting, first_choices))]
    proposal.columns = _columns(scans, scanner, renames, options)
    proposal.settings |= _spellings(scans, list(proposal.columns.values()))
    habits: list[tuple[Findings, dict[str, Any]]] = [
        (empty_files(scans, delivery), {"min_rows": 0}),
        (copies(scans), {"history": {"resent": False}}),
    ]
    for findings, allowance in habits:
        if is_habit(findings, len(scans)):
            proposal.settings |= allowance
        else:
            proposal.problems |= findings
    if has_discontinued_column(choice.evidence for choice in proposal.columns.values()):
        proposal.settings["history"] = proposal.settings.get("history", {}) | {"emptied_columns": False}
    proposal.problems |= second_exports(delivery, sample)

    outcome = try_out(proposal.feed, folder, delivery, proposal.problems.keys())
    while _mend(proposal, outcome, scans):
        outcome = try_out(proposal.feed, folder, delivery, proposal.problems.keys())
    _adopt(outcome, proposal)
    return proposal


def _columns(scans: list[Scan], scanner: Scanner, renames: Renames, options: Collection[str]) -> dict[str, Choice]:
    """Return the columns that the newest file has, in their usual order, and then those that it no longer has."""
    newest = scans[-1].evidence.keys()
    order = Counter(tuple(scan.labels) for scan in scans if scan.evidence.keys() == newest).most_common(1)[0][0]
    columns: dict[str, Choice] = {}
    for label in dict.fromkeys([*order, *(label for scan in reversed(scans) for label in scan.labels)]):
        labels = renames.labels_of(label)
        if (name := name_for(labels[0])) in columns:
            continue
        evidence = [scan.evidence[key] for scan in scans for key in map(folded, labels) if key in scan.evidence]
        choice = columns[name] = choose_type(name, evidence, set().union(*map(scanner.given_up, labels)), options)
        choice.column = choice.column.but(aliases=tuple(labels[1:]), required=len(evidence) == len(scans))
        if earlier := renames.doubts.get(folded(name)):
            choice.remarks.append(f"came when {quoted(earlier)} went; if they are one, make that an alias")
    return columns


def _spellings(scans: list[Scan], choices: Sequence[Choice]) -> dict[str, Any]:
    settings: dict[str, Any] = {setting: option for setting in OPTIONS if (option := settle(setting, choices))}
    typed = [choice for choice in choices if choice.column.type is not ColumnType.TEXT]
    if markers := {marker for choice in typed for one in choice.evidence for marker in one.markers}:
        settings["null_values"] = sorted(markers)
    if not any(scan.separator for scan in scans) and settings.get("decimal_mark") == ".":
        del settings["decimal_mark"]  # typed numbers have none
    return settings


def _mend(proposal: Proposal, outcome: Outcome, scans: list[Scan]) -> bool:
    """What fails in many files is the proposal's fault. Return whether anything was changed."""
    before, allowed = proposal.feed, odd_files_allowed(len(scans))

    def files_told(phrase: str) -> int:
        return sum(phrase in problem for problem in outcome.problems.values())

    for name, failing in outcome.failing_files.items():
        if failing > allowed and proposal.columns[name].column.type is not ColumnType.TEXT:
            proposal.columns[name].give_up("its values are written in more than one way")
        elif failing * 2 > len(scans) and not any(one.filled for one in proposal.columns[name].evidence):
            del proposal.columns[name]  # bytes, which no type holds
    if len(outcome.with_short_rows) * 2 > len(scans):
        proposal.settings["short_rows"] = True
    if files_told("multiline") > max(allowed, 1):
        for choice in proposal.columns.values():
            choice.column = choice.column.but(multiline=any(one.has_line_break for one in choice.evidence))
    if files_told("`header_line`") > allowed and len(lines := {scan.header_line for scan in scans}) == 1:
        proposal.settings["header_line"] = lines.pop()
    if before.total_row:
        numbers = [name for name, column in proposal.feed.columns.items() if column.type in NUMBER_TYPES]
        summed = [name for name in numbers if before.total_row.sums is None or name in before.total_row.sums]
        # A rate or a mean is no sum.
        sums = [name for name in summed if files_told(f"the total of {name} is") <= allowed]
        if sums != summed or before.total_row.sums is not None:
            proposal.settings["total_row"] = {"label": before.total_row.label, "sums": sums}
    return proposal.feed != before


def _adopt(outcome: Outcome, proposal: Proposal) -> None:
    settings, problems, partitions = proposal.settings, proposal.problems, proposal.delivery.partitions
    problems |= outcome.problems
    if outcome.key:
        settings["key"] = list(outcome.key.key)
        for partition in outcome.key.doubled:
            problems[partitions[partition][-1]] = f"The rows in {listed(partitions[partition])} come twice."
    if outcome.date_column:
        settings["date_column"] = outcome.date_column
    if outcome.segment:
        settings["segments"] = [outcome.segment]
    if outcome.lapse:
        path, value = partitions[outcome.lapse[0]][0], quoted(outcome.lapse[1])
        problems[path] = f"{path} has no rows for {outcome.segment} {value}, which the files before it have."
