"""Change a proposal by what its trial showed. What fails in many files is the proposal's fault, and not theirs."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from fullcount.project.columns import NUMBER_TYPES, ColumnType
from fullcount.project.feed import Feed
from fullcount.project.reading import TotalRow
from fullcount.sources.inference.column_types import Choice, odd_files_allowed
from fullcount.sources.inference.scan import Scan, answered
from fullcount.sources.inference.trial import Outcome
from fullcount.sources.readers.margins import bare_label
from fullcount.sources.readers.sum_rows import TOTAL_LABEL
from fullcount.sources.readers.workbook import is_among


def mend_columns(columns: dict[str, Choice], outcome: Outcome, files: int) -> None:
    allowed = odd_files_allowed(files)
    for name, failing in outcome.failing_files.items():
        if failing > allowed and columns[name].column.type is not ColumnType.TEXT:
            columns[name].give_up("its values are written in more than one way")
        elif failing * 2 > files and not any(one.filled for one in columns[name].evidence):
            del columns[name]  # bytes, which no type holds
    for name in {doubt.answer for doubt in outcome.doubts.values() if doubt.setting == "last_year"}:
        columns[name].ask_for_century()
    if sum("multiline" in problem for problem in outcome.problems.values()) > max(allowed, 1):
        for choice in columns.values():
            choice.column = choice.column.but(multiline=any(one.has_line_break for one in choice.evidence))


def mended_settings(feed: Feed, outcome: Outcome, scans: Sequence[Scan]) -> dict[str, Any]:
    """Settle a doubt only if a file bears the answer out, or all files raise it alike."""
    reading = feed.but()
    for doubt in outcome.doubts.values():
        if doubt.is_proven and doubt.setting in ("total_row", "skip_rows"):
            reading = reading.but(**{doubt.setting: getattr(answered(reading, doubt), doubt.setting)})
    settings = reading.model_dump(mode="json", include={"total_row", "skip_rows"}, exclude_defaults=True)
    if reading.total_row and reading.total_row == feed.total_row:
        settings["total_row"] = _with_sums(reading.total_row, feed, outcome, len(scans))
    titled = [doubt for doubt in outcome.doubts.values() if doubt.setting in ("header_line", "table_from")]
    # What is the same in each file describes the feed, and is no table of data.
    is_fixed = len({scan.titles for scan in scans}) * 2 <= len(scans)
    are_titles = all(one.is_proven or is_fixed or (one.setting == "header_line" and len(titled) > 1) for one in titled)
    if len(titled) * 2 > len(scans) and are_titles and len(lines := {scan.header_line for scan in scans}) == 1:
        settings["header_line"] = lines.pop()
    if any(doubt.setting == "sheets" for doubt in outcome.doubts.values()) and (sheets := _sheets(scans)):
        settings["sheets"] = sheets
    return settings


def are_pages(outcome: Outcome, partitions: Iterable[Sequence[str]]) -> bool:
    """Say whether the files that announce more pages mostly have a last page beside them."""
    announcing = {path for path, doubt in outcome.doubts.items() if doubt.setting == "paged"}
    have_last = [not announcing.issuperset(paths) for paths in partitions if announcing.intersection(paths)]
    return 2 * sum(have_last) > len(have_last)


def _with_sums(total: TotalRow, feed: Feed, outcome: Outcome, files: int) -> dict[str, Any]:
    """A rate or a mean is no sum. A file in which nothing adds up has lost rows, unless most files are like that."""
    verdicts = [one for one in outcome.sums if any(one.values())]
    if 2 * len(verdicts) < len(outcome.sums) > 1:
        verdicts = outcome.sums
    numbers = [name for name, column in feed.columns.items() if column.type in NUMBER_TYPES]
    summed = [name for name in numbers if total.sums is None or name in total.sums]

    def is_sum(name: str) -> bool:
        agrees = [one[name] for one in verdicts if name in one]
        return all(agrees) or (any(agrees) and agrees.count(False) <= max(odd_files_allowed(files), 1))

    sums = tuple(filter(is_sum, summed))
    # With no sum to check, only one row in a file, that is plainly called a total, can safely be left out.
    is_plain = all(TOTAL_LABEL.fullmatch(bare_label(label)) for label in total.labels) and not total.without
    if list(sums) != summed and (sums or (is_plain and outcome.skipped.skipped["total"] <= files)):
        total = total.but(sums=sums)
    elif total.sums is not None:
        total = total.but(sums=tuple(summed))
    return total.model_dump(mode="json", exclude_defaults=True)


def _sheets(scans: Sequence[Scan]) -> list[str]:
    """Name the table's sheets, if each of the others clearly holds another table."""
    if not all(
        keys and 2 * len(keys & scan.keys) <= len(scan.keys) for scan in scans for keys in scan.other_sheets.values()
    ):
        return []
    others = {name for scan in scans for name in scan.other_sheets}

    def pattern_for(name: str) -> str:
        """A name that only some files have must be a pattern, which also takes in its next date."""
        if all(name in scan.sheets for scan in scans):
            return name
        dated = re.sub(r"\d[\d ._-]*", "*", name) if re.search(r"[^\W\d_]", name) else re.sub(r"\d", "?", name)
        return dated if dated != name and not any(is_among(other, [dated]) for other in others) else f"{name}*"

    names = dict.fromkeys(name for scan in reversed(scans) for name in scan.sheets) if others else ()
    return [*dict.fromkeys(map(pattern_for, names))]
