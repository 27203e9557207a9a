"""Files that are named differently: parts of one feed, copies of each other, or strangers?"""

import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from enum import Enum, auto
from pathlib import Path

from fullcount.project.reading import Reading
from fullcount.sources.inference.samples import Sample, likeness, sample_or_none

_SECOND_VERSION = re.compile(
    r"\(\d+\)|(?<![a-z])(copy|kopie|copie|copia|backup|old|v\d+|rev(ised|ision)?|corr[a-z]*|korr[a-z]*|fixed|final"
    r"|draft|updated?|amended|resent|latest|current)(?![a-z])",
    re.IGNORECASE,
)
_TRIES = 3  # files of a family to open before it counts as unreadable


class Kinship(Enum):
    PART = auto()
    COPY = auto()
    STRANGER = auto()
    UNCLEAR = auto()  # the same things with other figures: only the name tells the files apart


class Kin:
    """The files taken for the feed so far. It opens a few files for each family that it judges."""

    def __init__(self, folder: Path, reading: Reading, period_of: Callable[[str], Hashable], lead: Sequence[str]):
        self._folder, self._reading, self._period_of = folder, reading, period_of
        self._lead_words = set(_version_words(lead[0]))
        self._by_period: dict[Hashable, str] = {}
        self._layouts: set[frozenset[str]] = set()
        self.paths: list[str] = []
        self.add(lead)
        for sample in filter(None, map(self._sample, {*lead[:_TRIES], *lead[-_TRIES:]})):
            self._layouts.add(sample.keys)

    def add(self, family: Sequence[str]) -> None:
        self.paths += family
        for path in family:
            self._by_period.setdefault(self._period_of(path), path)

    def beside(self, family: Sequence[str]) -> Mapping[str, str]:
        """Return, for each of the family's files, a file of the same period that is already taken."""
        return {
            path: self._by_period[period] for path in family if (period := self._period_of(path)) in self._by_period
        }

    def judge(self, family: Sequence[str]) -> Kinship:
        for path, other in list(self.beside(family).items())[-_TRIES:]:
            if (sample := self._sample(path)) and (theirs := self._sample(other)):
                kinship = compare(sample, theirs)
                is_second = set(_version_words(path)) - self._lead_words
                return Kinship.COPY if is_second and kinship is not Kinship.STRANGER else kinship
        for sample in filter(None, map(self._sample, family[:_TRIES])):
            labels = sample.keys
            if self._layouts and all(likeness(labels, layout) <= 0.6 for layout in self._layouts):
                return Kinship.STRANGER
            self._layouts.add(labels)
            return Kinship.PART
        return Kinship.STRANGER

    def _sample(self, path: str) -> Sample | None:
        return sample_or_none(self._folder / path, self._reading)


def _version_words(path: str) -> list[str]:
    return [match[0].lower() for match in _SECOND_VERSION.finditer(path)]


def compare(sample: Sample, other: Sample) -> Kinship:
    if sample.keys != other.keys or len(sample.labels) != len(other.labels):
        return Kinship.STRANGER
    rows, other_rows = set(sample.rows), set(other.rows)
    if likeness(rows, other_rows) > 0.5 and len(rows) > len(sample.rows) / 2:
        return Kinship.COPY
    for cells, others in zip(sample.columns.values(), other.columns.values(), strict=True):
        if len(cells) > 2 and len(set(cells)) == len(set(others)) == 1 and cells[0] != others[0]:
            return Kinship.PART  # a column says which part it is
    things, other_things = ({_subject(row) for row in one.rows} for one in (sample, other))
    is_list = len(things) == len(sample.rows) > 1 and len(other_things) == len(other.rows)
    is_same_list = len(things & other_things) > 0.8 * max(len(things), len(other_things))
    return Kinship.UNCLEAR if is_list and is_same_list else Kinship.PART


def _subject(row: tuple[str, ...]) -> tuple[str, ...]:
    """Return what a row is about: its cells, without the figures that end it."""
    words = [at for at, cell in enumerate(row) if not re.fullmatch(r"[-+]?[\d.,]*", cell)]
    return row[: max(words, default=0) + 1]
