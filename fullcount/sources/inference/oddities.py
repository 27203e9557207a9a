"""Files that stand out from the rest of the feed. What is rare is a fault, and what is common is the feed's way."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from statistics import median_low

from fullcount.errors import UsageError
from fullcount.sources.inference.delivery import Delivery
from fullcount.sources.inference.evidence import Evidence
from fullcount.sources.inference.kinship import Kinship, compare
from fullcount.sources.inference.samples import Sample, likeness
from fullcount.sources.inference.scan import Scan
from fullcount.wording import listed, quoted

Findings = dict[str, str]  # by path
_STEADY_FILES, _STEADY_ROWS = 3, 6


def strangers(scans: Sequence[Scan]) -> Findings:
    """A file that has little in common with either neighbour is an error message or another table."""
    labels = [scan.keys for scan in scans]
    is_like_next = [likeness(one, other) > 0.4 for one, other in pairwise(labels)]
    is_alone = [len(scans) > 2 and not any(is_like_next[max(at - 1, 0) : at + 1]) for at in range(len(scans))]
    # It may have gone back to one of the feed's layouts, or have only a sheet that the others have beside theirs.
    layouts = {keys for keys, alone in zip(labels, is_alone, strict=True) if not alone}
    beside = {keys for scan in scans[-1:] for keys in scan.other_sheets.values() if likeness(keys, scan.keys) <= 0.5}
    odd = [scan for scan in scans if scan.keys in beside or all(likeness(scan.keys, one) <= 0.8 for one in layouts)]
    if len(odd) * 2 > len(scans) and not beside:
        raise UsageError(
            f"{listed([scan.path for scan in odd], 3)} have almost no labels in common. "
            "Each file needs a row of labels above its data. If they are several tables, choose one with `--files`."
        )
    return {
        scan.path: f"{scan.path} is another table: its labels are {listed([quoted(x, 30) for x in scan.labels], 3)}."
        for scan in odd
    }


def second_exports(delivery: Delivery, sample: Callable[[str], Sample | None]) -> Findings:
    """Where a period usually has one file, a second with the same things in it is no part."""
    if not delivery.calendar or median_low(map(len, delivery.partitions.values())) > 1:
        return {}
    findings = {}
    for first, second in (pair for paths in delivery.partitions.values() for pair in pairwise(paths)):
        one, other = sample(first), sample(second)
        if one and other and compare(one, other) in (Kinship.COPY, Kinship.UNCLEAR):
            findings[second] = f"{second} repeats {first}, in the same partition. Move one of them away."
    return findings


def empty_files(scans: Sequence[Scan], delivery: Delivery) -> Findings:
    alone = {paths[0] for paths in delivery.partitions.values() if len(paths) == 1}
    return {scan.path: f"{scan.path} has no rows." for scan in scans if not scan.rows and scan.path in alone}


def copies(scans: Sequence[Scan]) -> Findings:
    firsts: dict[str, str] = {}
    return {
        scan.path: f"{scan.path} is a copy of {first}."
        for scan in scans
        if scan.rows and (first := firsts.setdefault(scan.content, scan.path)) != scan.path
    }


def has_discontinued_column(columns: Iterable[Sequence[Evidence]]) -> bool:
    """Say whether a column that was steadily filled has been empty in more than one file since."""
    for evidence in columns:
        steady = emptied = 0
        for one in evidence:
            emptied += steady >= _STEADY_FILES and not one.filled
            if steady < _STEADY_FILES or one.filled:
                steady = steady + 1 if one.filled >= _STEADY_ROWS else 0
        if emptied > 1:
            return True
    return False


def is_habit(findings: Findings, files: int) -> bool:
    return len(findings) > max(1, files // 10)
