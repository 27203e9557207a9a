"""Which labels name the same column. A wrong alias would merge two columns, so doubt leaves them apart."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import pairwise, product
from statistics import median

from fullcount.project.columns import folded
from fullcount.sources.inference.labels import unaccented, words_of
from fullcount.sources.inference.samples import Sample, form_of
from fullcount.sources.inference.scan import Scan

_NUMBER = re.compile(r"\s*[-+]?\d+([.,]\d+)?([eE][-+]?\d+)?\s*")
_MOST_CHANGED = 40  # labels at once; beyond that it is another table, and comparing all pairs is slow


class Renames:
    def __init__(self, scans: Sequence[Scan], sample: Callable[[str], Sample | None]) -> None:
        """`scans` are in order of time."""
        self._files: dict[str, set[int]] = {}
        self._own_days: Counter[str] = Counter()  # files in which the column has the day of the file's name
        for at, scan in enumerate(scans):
            self._own_days.update(label for label in scan.labels if scan.evidence[label].is_own_day)
            for label in scan.labels:
                self._files.setdefault(label, set()).add(at)
        self._groups = {label: [label] for label in self._files}
        self.doubts: dict[str, str] = {}  # by label: the earlier label that it may replace
        for spelling in (folded, _unpunctuated):
            alike: dict[str, str] = {}
            for label in self._files:
                self._join(alike.setdefault(spelling(label), label), label)
        for earlier, later in pairwise(scans):
            gone, new = self._only_in(earlier, later), self._only_in(later, earlier)
            is_comparable = gone and new and len(gone) + len(new) <= 2 * _MOST_CHANGED
            if is_comparable and (before := sample(earlier.path)) and (after := sample(later.path)):
                self._compare(gone, new, before.columns, after.columns)

    def labels_of(self, label: str) -> list[str]:
        """Return all the labels of this label's column: the newest first, in its commonest spelling."""
        group = self._groups[label]
        newest = {folded(one): max(self._files[one]) for one in sorted(group, key=lambda one: max(self._files[one]))}
        return sorted(group, key=lambda one: (-newest[folded(one)], -len(self._files[one]), -max(self._files[one])))

    def _only_in(self, scan: Scan, other: Scan) -> list[str]:
        theirs = {name for label in other.labels for name in self._groups[label]}
        return [label for label in scan.labels if label not in theirs]

    def _compare(
        self, gone: list[str], new: list[str], before: Mapping[str, list[str]], after: Mapping[str, list[str]]
    ) -> None:
        pairs, related = [], []
        for old, young in product(gone, new):
            if old in before and young in after and self._are_apart(old, young):
                is_in_place = list(before).index(old) == list(after).index(young)
                are_days = all(2 * self._own_days[label] > len(self._files[label]) for label in (old, young))
                if are_days or _is_renamed(old, young, before[old], after[young], is_in_place):
                    pairs.append((old, young))
                if not all(_own_words(old, young)) and _are_comparable(before[old], after[young]):
                    related.append((old, young))
        for old, young in pairs:
            if sum(old in pair or young in pair for pair in pairs) == 1:
                self._join(old, young)
        for old, young in related:
            is_only = sum(old in pair or young in pair for pair in related) == 1
            if self._are_apart(old, young) and (is_only or folded(young).startswith(folded(old))):
                self.doubts[young] = old

    def _are_apart(self, one: str, other: str) -> bool:
        """Two labels in one file are two columns."""
        return all(self._files[a].isdisjoint(self._files[b]) for a in self._groups[one] for b in self._groups[other])

    def _join(self, one: str, other: str) -> None:
        if self._are_apart(one, other):
            group = self._groups[one] + self._groups[other]
            self._groups.update(dict.fromkeys(group, group))


def _is_renamed(old: str, young: str, before: list[str], after: list[str], is_in_place: bool) -> bool:
    if not _are_comparable(before, after):
        return False
    words, others = words_of(old), words_of(young)
    own, theirs = _own_words(old, young)
    if not own and not theirs:
        return sorted(words) != sorted(others) or is_in_place
    if own and theirs and len(own) < len(words):
        return False  # billing_city and shipping_city, price_eur and price_usd
    is_extended = not own or not theirs
    if _numbers(before):
        return (is_in_place or is_extended) and _have_same_figures(before, after)
    shared = len(set(before) & set(after))
    is_same_list = shared > 0.6 * min(len(set(before)), len(set(after))) and (shared >= 3 or is_extended)
    # Serial numbers and dates have no values in common from one file to the next.
    is_same_form = _forms(before) == _forms(after) and all("0" in form for form in _forms(before))
    return (is_same_list and (is_in_place or is_extended)) or (is_same_form and is_in_place and is_extended)


def _own_words(one: str, other: str) -> list[list[str]]:
    """Return the words of each label that the other lacks, even as an abbreviation."""
    sides = (words_of(one), words_of(other)), (words_of(other), words_of(one))
    return [[word for word in words if not any(_is_same_word(word, x) for x in others)] for words, others in sides]


def _unpunctuated(label: str) -> str:
    return re.sub(r"[/\\.,:;()\[\]'\"?*]", "", unaccented(folded(label)))


def _is_same_word(word: str, other: str) -> bool:
    short, long = sorted((word, other), key=len)
    if short == long or not (short.isalpha() and len(short) >= 3 and short[0] == long[0]):
        return short == long
    is_contraction = re.match(".*".join(short), long) and not set(short[1:]) & set("aeiou")  # qty, amt
    is_respelled = short[:5] == long[:5] and SequenceMatcher(None, short, long).ratio() >= 0.8
    return long.startswith(short) or bool(is_contraction) or is_respelled


def _are_comparable(before: list[str], after: list[str]) -> bool:
    """Both hold text, or both hold numbers of about one size."""
    numbers, others = _numbers(before), _numbers(after)
    if not (numbers and others):
        return bool(before and after) and not numbers and not others
    low, high = sorted(median([abs(number) for number in side if number] or [0]) for side in (numbers, others))
    return high <= 5 * low


def _have_same_figures(before: list[str], after: list[str]) -> bool:
    """Populations and codes recur exactly. Small counts would do so by chance."""
    numbers, others = set(_numbers(before)), set(_numbers(after))
    shared = numbers & others
    is_sparse = len(shared) >= 5 and (max(shared) - min(shared) > 10 * len(shared) or any(x % 1 for x in shared))
    return is_sparse and len(shared) > 0.8 * min(len(numbers), len(others))


def _numbers(cells: list[str]) -> list[float]:
    """Return the rough sizes of a column of numbers, or nothing for any other column."""
    numbers = [float(cell.replace(",", ".")) for cell in cells if _NUMBER.fullmatch(cell)]
    return numbers if len(numbers) * 2 > len(cells) else []


def _forms(cells: list[str]) -> set[str]:
    return set(map(form_of, cells))
