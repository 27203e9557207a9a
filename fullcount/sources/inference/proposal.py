"""Work out a feed's settings from its files."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Any

from fullcount.errors import BadInput, UsageError
from fullcount.project.columns import ColumnType, folded
from fullcount.project.delivery import Meaning
from fullcount.project.feed import Feed
from fullcount.project.reading import Reading
from fullcount.project.spelling import Owners
from fullcount.records import PARTITION_COLUMN
from fullcount.sources.inference.column_types import Choice, choose_type, odd_files_allowed, settle
from fullcount.sources.inference.delivery import Delivery, delivery_of
from fullcount.sources.inference.evidence import OPTIONS
from fullcount.sources.inference.folder import paths_in
from fullcount.sources.inference.footers import footer_settings
from fullcount.sources.inference.meaning import meaning_of
from fullcount.sources.inference.mending import are_pages, mend_columns, mended_settings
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
from fullcount.sources.inference.samples import Precedent, Sample, sample_of
from fullcount.sources.inference.scan import Scan, Scanner, outline
from fullcount.sources.inference.series import Search
from fullcount.sources.inference.trial import Outcome, try_out
from fullcount.sources.readers.rows import Tally
from fullcount.wording import listed, quoted

_MOST_ROUNDS, _MOST_TRIALS = 3, 8
_RECURRING_ROWS = 120


@dataclass
class Proposal:
    files: str  # relative to the folder
    delivery: Delivery
    left_out: list[str]
    given: Reading  # what the user has stated
    settings: dict[str, Any] = field(default_factory=dict)  # as the project file spells them
    columns: dict[str, Choice] = field(default_factory=dict)
    layouts: list[str] = field(default_factory=list)
    problems: dict[str, str] = field(default_factory=dict)  # by path: what is wrong with it
    resent: Findings = field(default_factory=dict)  # the files that seem to be earlier ones
    skipped: Tally = field(default_factory=Tally)  # the lines that a run will not load

    @property
    def feed(self) -> Feed:
        every = self.delivery.calendar and self.delivery.calendar.cadence
        columns = {name: choice.column for name, choice in self.columns.items()}
        return Feed.model_validate({"files": self.files, "every": every, "columns": columns, **self.settings})

    def adopt(self, settings: dict[str, Any]) -> None:
        self.settings |= settings | self.given.model_dump(mode="json", include=self.given.model_fields_set)

    def surviving(self, paths: Iterable[str], read: Callable[[str], Scan]) -> list[Scan]:
        """Read each file, and record why any of them cannot be read."""
        scans = []
        for path in paths:
            try:
                scans.append(read(path))
            except (BadInput, OSError) as error:
                self.problems[path] = str(error)
        if not scans:
            problem = self.problems[min(self.problems)]
            hint = (
                " Give `init` a setting as `--set NAME=VALUE`."
                if re.search(r"(?i)set (the feed's )?`", problem)
                else ""
            )
            raise UsageError(f"None of the files can be read. {problem}{hint}")
        return scans


def propose(folder: Path, name: str, now: datetime, files: str | None, given: Reading) -> Proposal:
    paths = paths_in(folder)
    files = files or Search(folder, paths, name, given, now).pattern()
    delivery = delivery_of(files, paths)
    start = Proposal(files, delivery, sorted(set(paths) - set(delivery.paths)), given)
    are_whole = len(delivery.paths) == len(delivery.partitions)
    reading, precedent = reading_of([folder / path for path in delivery.paths], name, given, are_whole), Precedent(name)
    for path in delivery.paths[-2:-1]:
        with suppress(BadInput, OSError):
            precedent.rows = set(map(tuple, sample_of(folder / path, reading).table.rows[:_RECURRING_ROWS]))
    # The newest file is the best guide to those that will come.
    outlines = start.surviving(reversed(delivery.paths), lambda path: outline(folder, path, reading, precedent))[::-1]
    odd = strangers(outlines)
    scans = [scan for scan in outlines if scan.path not in odd]
    start.problems |= odd
    start.layouts = [layout for layout, _ in Counter(scan.layout for scan in scans).most_common()]
    start.adopt(reading.model_dump(mode="json", exclude_defaults=True) | _margins(scans))
    for _ in range(_MOST_ROUNDS):
        proposal = _completed(start, folder, scans, [scan for scan in outlines if scan.path in odd])
        # Rows that turned out to be no data must have no say in the types.
        if (found := _skipped_by(proposal)) == _skipped_by(start):
            break
        start.adopt(found)
    _adopt_meaning(proposal, folder)
    return proposal


def _adopt_meaning(proposal: Proposal, folder: Path) -> None:
    """A file that repeats rows has no date of its own, and a month's first has not all of the usual segments."""
    if meaning := meaning_of(proposal.feed, folder, proposal.delivery):
        proposal.settings["delivery"] = meaning if len(meaning) > 1 else meaning["kind"]
        proposal.settings.pop("date_column", None)
        if meaning["kind"] == Meaning.CUMULATIVE:
            proposal.settings.pop("segments", None)
        if meaning["kind"] == Meaning.SNAPSHOT:
            proposal.problems = {path: text for path, text in proposal.problems.items() if path not in proposal.resent}


def _margins(scans: list[Scan]) -> dict[str, Any]:
    settings = footer_settings([scan.footer for scan in scans])
    if units := [scan.units for scan in scans if scan.units]:
        settings |= {"units_row": True} if len(units) == len(scans) else {"skip_rows": sorted(set(units))}
    return settings | ({"short_rows": True} if sum(scan.has_short_rows for scan in scans) * 2 > len(scans) else {})


def _skipped_by(proposal: Proposal) -> dict[str, Any]:
    found: dict[str, Any] = {"skip_rows": sorted(firsts)} if (firsts := proposal.settings.get("skip_rows")) else {}
    if total := Reading(total_row=proposal.settings.get("total_row")).total_row:
        found["total_row"] = {"label": sorted(total.labels), "without": total.without, "required": False}
    return found


def _completed(start: Proposal, folder: Path, outlines: list[Scan], others: list[Scan]) -> Proposal:
    """Read all the rows: once to choose the columns, and again to try the choice. `others` hold other tables."""
    proposal = replace(start, settings=dict(start.settings), problems=dict(start.problems))
    delivery, reading = start.delivery, Reading.model_validate(start.settings)
    scanner, by_path = Scanner(folder, reading, odd_files_allowed(len(outlines))), {one.path: one for one in outlines}
    scans = proposal.surviving(by_path, lambda path: scanner.completed(by_path[path], delivery.day_of(path)))
    # A run knows the columns, and may read these after all.
    unread = {path: proposal.problems.pop(path) for path in proposal.problems.keys() - {one.path for one in others}}

    @lru_cache(maxsize=4)
    def sample(path: str) -> Sample | None:
        with suppress(BadInput, OSError, KeyError):
            return sample_of(folder / path, reading.but(sheets=tuple(by_path[path].sheets)))
        return None

    renames = Renames(scans, sample)
    first_choices = list(_columns(scans, scanner, renames, ()).values())
    options = [option for setting in OPTIONS if (option := settle(setting, first_choices, start.given))]
    proposal.columns = _columns(scans, scanner, renames, options)
    proposal.adopt(_spellings(scans, list(proposal.columns.values()), start.given) | _proven_by(scans, reading))
    proposal.adopt(_fewest_columns(proposal.feed, scans, others))
    proposal.resent = copies(scans)
    habits: list[tuple[Findings, dict[str, Any]]] = [
        (empty_files(scans, delivery), {"min_rows": 0}),
        (proposal.resent, {"history": {"resent": False}}),
    ]
    for findings, allowance in habits:
        if is_habit(findings, len(scans)):
            proposal.settings |= allowance
        else:
            proposal.problems |= findings
    if has_discontinued_column(choice.evidence for choice in proposal.columns.values()):
        proposal.settings["history"] = proposal.settings.get("history", {}) | {"emptied_columns": False}
    proposal.problems |= second_exports(delivery, sample)

    odd = {*unread, *(scan.path for scan in scans if scan.doubts or scan.odd_edges)}
    pilot = _pilot(scans, delivery)
    for _ in range(2 if 0 < len(pilot.paths) * 3 < len(scans) else 0):  # spares trials on all files
        settings = mended_settings(proposal.feed, try_out(proposal.feed, folder, pilot, (), odd), scans)
        proposal.adopt({key: settings[key] for key in ("sheets", "total_row") if key in settings})
    for _ in range(_MOST_TRIALS):
        outcome = try_out(feed := proposal.feed, folder, delivery, proposal.problems.keys(), odd)
        mend_columns(proposal.columns, outcome, len(scans))
        proposal.adopt(mended_settings(proposal.feed, outcome, scans))
        proposal.adopt({"paged": True} if are_pages(outcome, delivery.partitions.values()) else {})
        if proposal.feed == feed:
            break
    _adopt(outcome, proposal)
    return proposal


def _pilot(scans: list[Scan], delivery: Delivery) -> Delivery:
    """Return a few files of each layout, if they have what a first trial usually shows to need a setting."""
    layouts: dict[frozenset[str], list[str]] = {}
    for scan in scans:
        layouts.setdefault(scan.keys, []).extend([scan.path] if scan.other_sheets or scan.footer.total else [])
    chosen = {path for paths in layouts.values() for path in paths[:: len(paths) // 4 + 1]}
    partitions = {key: paths for key, paths in delivery.partitions.items() if chosen.intersection(paths)}
    return replace(delivery, partitions=partitions)


def _columns(scans: list[Scan], scanner: Scanner, renames: Renames, options: Collection[str]) -> dict[str, Choice]:
    """Return the columns that the newest file has, in their usual order, and then those that it no longer has."""
    newest = scans[-1].evidence.keys()
    order = Counter(tuple(scan.labels) for scan in scans if scan.evidence.keys() == newest).most_common(1)[0][0]
    every = dict.fromkeys([*order, *(label for scan in reversed(scans) for label in scan.labels)])
    groups = [*{labels[0]: labels for labels in map(renames.labels_of, every)}.values()]
    owners = Counter(key for labels in groups for key in set(map(folded, labels)))
    parents = {label[: dot.start()] for label in every for dot in re.finditer(r"\.", label)}
    columns: dict[str, Choice] = {}
    for labels in groups:
        evidence = [scan.evidence[label] for scan in scans for label in labels if label in scan.evidence]
        if labels[0] in parents and scans[-1].layout == "JSON" and not any(one.filled for one in evidence):
            continue  # an object that was null throughout a file
        name = _name_for(labels[0], columns, every)
        choice = columns[name] = choose_type(name, evidence, set().union(*map(scanner.given_up, labels)), options)
        # Spellings that fold alike need no alias, unless another column folds so too.
        spellings = {label if owners[folded(label)] > 1 else folded(label): label for label in [*labels[::-1], name]}
        aliases = tuple(label for label in labels if label in spellings.values() and label != name)
        choice.column = choice.column.but(aliases=aliases, required=len(evidence) == len(scans))
        if (earlier := renames.doubts.get(labels[0])) and earlier not in labels:
            choice.remarks.append(f"came when {quoted(earlier)} went; if they are one, make that an alias")
    return columns


def _name_for(label: str, named: Collection[str], labels: Collection[str]) -> str:
    """A column is named by its label, unless SQL could not tell that from another, or fullcount uses it itself."""
    name, taken = label.lstrip("_") if label.lower() == PARTITION_COLUMN else label, {one.lower() for one in named}
    if name.lower() in taken:
        taken.update(one.lower() for one in labels)
        return next(other for number in count(2) if (other := f"{name}_{number}").lower() not in taken)
    return name


def _spellings(scans: list[Scan], choices: Sequence[Choice], given: Reading) -> dict[str, Any]:
    settings: dict[str, Any] = {setting: option for setting in OPTIONS if (option := settle(setting, choices, given))}
    typed = [choice for choice in choices if choice.column.type is not ColumnType.TEXT]
    if markers := {marker for choice in typed for one in choice.evidence for marker in one.markers}:
        settings["null_values"] = sorted(markers)
    if not any(scan.separator for scan in scans) and settings.get("decimal_mark") == ".":
        del settings["decimal_mark"]  # typed numbers have none
    return settings


def _proven_by(scans: list[Scan], reading: Reading) -> dict[str, Any]:
    doubts = [doubt for scan in scans for doubt in scan.doubts if doubt.is_proven and doubt.setting == "skip_rows"]
    firsts = sorted({*reading.skip_rows, *(first for doubt in doubts for first in doubt.answer)})
    return {"skip_rows": firsts} if firsts else {}


def _fewest_columns(feed: Feed, scans: list[Scan], others: list[Scan]) -> dict[str, Any]:
    """Where layouts changed, so few columns are required that another table could have them all."""
    owners, narrowest = Owners(feed.columns), min(len(scan.labels) for scan in scans)
    shared = [len(set(filter(None, map(owners.of, scan.labels)))) + 1 for scan in others]
    fewest = min(max([(narrowest + 1) // 2, *shared]), narrowest)
    return {"min_columns": fewest} if fewest > max(sum(c.required for c in feed.columns.values()), 1) else {}


def _adopt(outcome: Outcome, proposal: Proposal) -> None:
    settings, problems, partitions = proposal.settings, proposal.problems, proposal.delivery.partitions
    problems |= outcome.problems
    proposal.resent |= {path: problems[path] for path in outcome.stale}
    proposal.skipped = outcome.skipped
    if total := proposal.feed.total_row:
        lacking = dict.fromkeys(outcome.without_total, "It lacks the total row that the other files have.")
        files = len(proposal.delivery.paths)
        if not proposal.given.total_row and 2 * len(lacking) < files and not is_habit(lacking, files):
            total = total.but(required=True)
            problems |= lacking | problems
        stated = total.but(label=total.labels[0] if len(total.labels) == 1 else total.labels)
        spelled = stated.model_dump(mode="json", exclude_defaults=True)
        settings["total_row"] = spelled["label"] if spelled.keys() == {"label"} else spelled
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
