"""Which of a folder's files are the feed, and how their names are made."""

import re
import shlex
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from fullcount.errors import UsageError
from fullcount.project.columns import folded
from fullcount.project.reading import Reading
from fullcount.sources.inference.dating import Dating, all_datings, best_datings, peers_of, shape_of
from fullcount.sources.inference.folder import may_be_table
from fullcount.sources.inference.kinship import Kin, Kinship
from fullcount.sources.inference.packaging import reading_of
from fullcount.sources.inference.patterns import dated_pattern, family_of, split_extension, undated_pattern
from fullcount.sources.inference.stated_dates import agreement

_NEWEST_AGAIN = re.compile(r"latest|current|aktuell|ultimo|dernier", re.IGNORECASE)
# Where each table is published in several formats, the one to read.
_PREFERRED = (".csv", ".tsv", ".csv.gz", ".parquet", ".jsonl", ".xlsx", ".xls", ".zip")


@dataclass(frozen=True)
class Search:
    folder: Path
    paths: Sequence[str]
    feed: str
    given: Reading
    now: datetime

    def pattern(self) -> str:
        """Return the feed's `files`, relative to the folder."""
        tables = [*filter(may_be_table, self.paths)]
        if not tables:
            raise UsageError(f"{self.folder} has no file that could hold a table. Give `--from` another folder.")
        datings = all_datings(tables, self.now)
        named = {path for path in tables if self._is_named(path)}
        best = best_datings(datings, named)
        if not best or len(named & best[0].stated.keys()) < 2:  # one stray file may have the feed's name in it
            best = best_datings(datings, set(tables))
        namesakes = {path for path in named if folded(split_extension(Path(path).name)[0]) == folded(self.feed)}
        if best and len(best[0].times) == 1:
            undated = [path for path in named or tables if path not in best[0].stated]
            best = best if len(best[0].stated) > sum(not _NEWEST_AGAIN.search(path) for path in undated) else []
        elif best and namesakes and not named & best[0].stated.keys() and self._is_apart(namesakes, best[0]):
            best = []
        if not best:
            return self._undated(tables)
        return self._dated(self._most_agreeable(peers_of(self._settled(best), datings))[0])

    def _dated(self, dating: Dating) -> str:
        stated, calendar = dating.stated, dating.rhythm.calendar
        paths = sorted(stated, key=lambda path: stated[path].time)

        def pattern_of(wanted: Iterable[str]) -> str:
            chosen = {path: stated[path] for path in wanted}
            return dated_pattern(chosen, set(self.paths) - chosen.keys())

        families = [*map(_one_format, _grouped(paths, lambda path: family_of(stated[path])))]
        return self._gather(families, lambda path: calendar.period_at(stated[path].time), pattern_of)

    def _undated(self, tables: list[str]) -> str:
        def pattern_of(wanted: Iterable[str]) -> str:
            chosen = set(wanted)
            return undated_pattern(chosen, set(self.paths) - chosen)

        return self._gather([[path] for path in _one_format(tables)], lambda _: None, pattern_of)

    def _gather(
        self,
        families: list[list[str]],
        period_of: Callable[[str], Hashable],
        pattern_of: Callable[[Iterable[str]], str],
    ) -> str:
        """Start from the likeliest family of names, and add those whose files continue its table."""
        largest = max(map(len, families))
        shapes = Counter(shape_of(path) for family in families for path in family)

        def likelihood(family: list[str]) -> tuple[bool, bool, int, int, int]:
            path = family[-1]
            size = (self.folder / path).stat().st_size
            is_plain = not re.search(r"(?<![a-z])(\(\d+\)|copy|backup|latest)", path, re.IGNORECASE)
            is_named = self._is_named(path) and len(family) >= min(2, largest)
            return is_named, is_plain, len(set(map(period_of, family))), shapes[shape_of(path)], size

        lead = max(families, key=likelihood)
        if len(families) == 1:
            return pattern_of(lead)
        kin = Kin(self.folder, self._reading(lead), period_of, lead)
        unclear: list[str] = []
        for family in families:
            is_other_feed = self._is_named(lead[-1]) and not self._is_named(family[-1]) and kin.beside(family)
            kinship = Kinship.STRANGER if family is lead or is_other_feed else kin.judge(family)
            if kinship is Kinship.PART:
                kin.add(family)
            elif kinship is Kinship.UNCLEAR and len(family) * 2 > len(lead):
                unclear += family
        if unclear:
            path, other = next(iter(kin.beside(unclear).items()))
            raise UsageError(
                f"{path} and {other} list the same things with other figures, so they may be two feeds or two "
                f"parts of one. Say which files to take: {_options(map(pattern_of, (kin.paths, kin.paths + unclear)))}"
            )
        return pattern_of(kin.paths)

    def _settled(self, rivals: list[Dating]) -> Dating:
        """Where the names can be read in several orders, the dates inside the files may agree with one."""
        rivals = self._most_agreeable(rivals)
        if len(rivals) > 1:
            path = next(iter(rivals[0].stated))
            patterns = [dated_pattern(dating.stated, set(self.paths) - dating.stated.keys()) for dating in rivals]
            raise UsageError(
                f"Nothing in the names or the files settles the order of day and month in names like {path}. "
                f"Say how they are written: {_options(patterns)}"
            )
        return rivals[0]

    def _most_agreeable(self, datings: list[Dating]) -> list[Dating]:
        if len(datings) == 1:
            return datings
        reading = self._reading(datings[0].stated)
        scores = [agreement(self.folder, dating, reading) for dating in datings]
        return [dating for dating, score in zip(datings, scores, strict=True) if score == max(scores)]

    def _is_apart(self, named: set[str], dating: Dating) -> bool:
        """An undated table with the feed's name may be only the sum of the dated files."""
        dated = sorted(dating.stated)
        return Kin(self.folder, self._reading(dated), lambda path: path, dated).judge(sorted(named)) is Kinship.STRANGER

    def _is_named(self, path: str) -> bool:
        return folded(self.feed) in folded(split_extension(path)[0])

    def _reading(self, paths: Iterable[str]) -> Reading:
        return reading_of([self.folder / path for path in paths], self.feed, self.given)


def _one_format(paths: list[str]) -> list[str]:
    """Keep one extension if most files come in several. A stray twin stays, for a run to hold and name."""
    twins = _grouped(paths, lambda path: split_extension(path)[0])
    if sum(len(group) > 1 for group in twins) * 2 <= len(twins):
        return paths
    counts = Counter(split_extension(path)[1] for path in paths)
    common = [extension for extension, count in counts.items() if count >= 0.9 * max(counts.values())]
    chosen = min(common, key=lambda extension: (*_PREFERRED, extension.lower()).index(extension.lower()))
    return [path for path in paths if split_extension(path)[1] == chosen]


def _grouped(paths: Iterable[str], key: Callable[[str], Hashable]) -> list[list[str]]:
    groups: dict[Hashable, list[str]] = {}
    for path in paths:
        groups.setdefault(key(path), []).append(path)
    return list(groups.values())


def _options(patterns: Iterable[str]) -> str:
    return " or ".join(f"--files {shlex.quote(pattern)}" for pattern in patterns)
