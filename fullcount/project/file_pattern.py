"""A feed's `files:` pattern: which paths match it, and what time each name states."""

import glob
import re
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property
from zoneinfo import ZoneInfo

from fullcount.periods import Cadence
from fullcount.project.month_names import month_named

WORD = r"(?:[^\W\d_][\u0300-\u036f]*){3,12}"  # macOS keeps an accent apart from its letter
# Text, then a placeholder or the end. ${NAME} is text here: it is expanded before any file is matched.
_STRETCH = re.compile(r"((?>\\.|\$\{\w+\}|.)*?)(?:\{((?:\\.|[^{}\\])*)\}|\Z)", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "*": "[^/]*?", "?": "[^/]"}
_DIRECTIVES = {
    "Y": r"\d{4}",
    "G": r"\d{4}",
    "y": r"\d{2}",
    "s": r"\d{10}",
    "j": r"\d{3}",
    "b": WORD,
    "B": WORD,
    "z": r"Z|[+-]\d{2}:?\d{2}",
    **dict.fromkeys("mdHMSV", r"\d{2}"),
}
_ONE_OR_TWO_DIGITS = set("mdHV")


def escaped(text: str) -> str:
    """Return the pattern that matches only this text."""
    return re.sub(r"([*?{}\\])", r"\\\1", text)


class FilePattern:
    """`*` and `?` match within a name, `**/` any folders, and `{date:FORMAT}` a time in strftime's notation.

    `{a,b}` matches either text and `{date:A|B}` either format, within a name. A backslash makes a wildcard, a brace
    or a comma plain text.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self.directives: set[str] = set()  # those that every matching path states
        self.glob = ""
        self._expression = ""
        self._certain_groups: dict[str, str] = {}
        self._groups = 0
        for stretch in _STRETCH.finditer(text):
            self._expression += _expression_of(stretch[1])
            self._add_to_glob(stretch[1])
            if stretch[2] is not None:
                self._add_placeholder(stretch[2])

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        return re.compile(self._expression, re.DOTALL)

    def require_cadence(self, cadence: Cadence | None) -> None:
        """Raise ValueError unless the names say enough to tell the partitions apart."""
        has = self.directives
        if cadence is None:
            if self._groups:
                raise ValueError("The pattern has a date, so the feed needs `every`: hour, day, week or month.")
            return
        has_day = "j" in has or has >= {"m", "d"}
        enough = {
            Cadence.HOUR: has_day and "H" in has,
            Cadence.DAY: has_day,
            Cadence.WEEK: has_day or "V" in has,
            Cadence.MONTH: has_day or "m" in has,
        }
        if not ("Y" in has and enough[cadence]):
            example = {Cadence.HOUR: "%Y-%m-%d_%H", Cadence.MONTH: "%Y-%m"}.get(cadence, "%Y-%m-%d")
            raise ValueError(f"The pattern must state each file's {cadence}, like {{date:{example}}}.")

    def match(self, path: str) -> re.Match[str] | None:
        return self._compiled.fullmatch(path)

    @staticmethod
    def time_of(match: re.Match[str], zone: ZoneInfo) -> datetime:
        """Return the time that a matching path states. Raise ValueError if there is no such time."""
        found = {group[0]: text for group, text in match.groupdict().items() if text}
        if "s" in found:
            return datetime.fromtimestamp(int(found["s"]), zone)
        year = int(found.get("Y") or found.get("G") or 0) or _year_of_century(found["y"])
        if "j" in found:
            day = date(year, 1, 1) + timedelta(int(found["j"]) - 1)
            if day.year != year:
                raise ValueError(f"{year} has no day {found['j']}")
        elif "V" in found and "d" not in found:
            day = date.fromisocalendar(year, int(found["V"]), 1)
        else:
            name = found.get("b") or found.get("B")
            month = (month_named(name) or 0) if name else int(found["m"])
            day = date(year, month, int(found.get("d", 1)))
        offset = time.fromisoformat(f"00:00{found['z']}").tzinfo if "z" in found else zone
        clock = time(int(found.get("H", 0)), int(found.get("M", 0)), int(found.get("S", 0)))
        return datetime.combine(day, clock, offset)

    def _add_to_glob(self, text: str) -> None:
        for piece in _pieces(text):
            if piece != "*" or not self.glob.endswith("*"):
                self.glob += piece if piece in _WILDCARDS else glob.escape(piece[-1])

    def _add_placeholder(self, text: str) -> None:
        name, _, spellings = text.partition(":")
        choices = spellings.split("|") if name == "date" else re.split(r"(?<!\\),", text)
        if name != "date" and len(choices) == 1:
            raise ValueError(f"{{{text}}} is not understood. Write the date like {{date:%Y-%m-%d}}.")
        if len(choices) > 1 and "/" in text:
            raise ValueError(f"The choices in {{{text}}} must lie within one name, with no /.")
        if name == "date":
            choices = [choice.replace("%-", "%") or "%Y-%m-%d" for choice in choices]
            self.directives |= set.intersection(*map(_stated_by, choices))
            self._expression += r"(?<!\d)" if self._expression.endswith("*?") else ""
            expressions = [self._date_expression(choice, len(choices) == 1) for choice in choices]
        else:
            expressions = [*map(_expression_of, choices)]
        self._expression += f"(?:{'|'.join(expressions)})"
        self._add_to_glob(re.sub("%.", "*", choices[0]) if len(choices) == 1 else "*")

    def _date_expression(self, spelling: str, is_certain: bool) -> str:
        # Without separators, only a fixed width can tell 1 November from 11 January.
        separated = not re.search(r"%[^bB]%[^bBz]", spelling)
        expression = ""
        for index, piece in enumerate(re.split(r"%(.)", spelling)):
            if index % 2 == 0:
                expression += _expression_of(piece)
            elif piece not in _DIRECTIVES:
                raise ValueError(f"%{piece} is not supported. Use %{', %'.join(_DIRECTIVES)}.")
            elif piece in self._certain_groups:
                expression += f"(?P={self._certain_groups[piece]})"
            else:
                self._groups += 1
                digits = r"\d{1,2}+" if separated and piece in _ONE_OR_TWO_DIGITS else _DIRECTIVES[piece]
                expression += f"(?P<{piece}{self._groups}>{digits})"
                if is_certain:
                    self._certain_groups[piece] = f"{piece}{self._groups}"
        return expression


def _stated_by(spelling: str) -> set[str]:
    """Return the directives, with Y for any spelling of the year and m for any of the month."""
    return set(
        "".join(re.findall("%(.)", spelling)).translate(
            str.maketrans({"G": "Y", "y": "Y", "b": "m", "B": "m", "s": "YmdH"})
        )
    )


def _pieces(text: str) -> list[str]:
    return re.findall(r"\\[*?{},\\]|\*\*/|.", text, re.DOTALL)


def _expression_of(text: str) -> str:
    return "".join(_WILDCARDS.get(piece) or re.escape(piece[-1]) for piece in _pieces(text))


def _year_of_century(digits: str) -> int:
    return datetime.strptime(digits, "%y").replace(tzinfo=UTC).year
