"""A feed's `files:` pattern: which paths match it, and what time each name states."""

import re
from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from zoneinfo import ZoneInfo

from fullcount.periods import Cadence

_PLACEHOLDER = re.compile(r"(?<!\$)\{([^{}]*)\}")
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_DIRECTIVES = {
    "Y": r"\d{4}",
    "G": r"\d{4}",
    "y": r"\d{2}",
    "j": r"\d{3}",
    "b": r"(?i:[a-z]{3})",
    "B": r"(?i:[a-z]{3,9})",
    "z": r"Z|[+-]\d{2}:?\d{2}",
    **dict.fromkeys("mdHMSV", r"\d{2}"),
}
_ONE_OR_TWO_DIGITS = set("mdHV")


class FilePattern:
    """`*` and `?` match within a name, `**/` any folders, and `{date:FORMAT}` a time in strftime's notation."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.directives: set[str] = set()
        self.glob = ""
        self._expression = ""
        for index, piece in enumerate(_PLACEHOLDER.split(text)):
            self._add_placeholder(piece) if index % 2 else self._add_literal(piece)

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        return re.compile(self._expression, re.DOTALL)

    def require_cadence(self, cadence: Cadence | None) -> None:
        """Raise ValueError unless the names say enough to tell the partitions apart."""
        has = self.directives
        if cadence is None:
            if has:
                raise ValueError("The pattern has a date, so the feed needs `every`: hour, day, week or month.")
            return
        has_month = bool(has & set("mbB"))
        has_day = "j" in has or (has_month and "d" in has)
        enough = {
            Cadence.HOUR: has_day and "H" in has,
            Cadence.DAY: has_day,
            Cadence.WEEK: has_day or "V" in has,
            Cadence.MONTH: has_day or has_month,
        }
        if not (has & set("YyG") and enough[cadence]):
            example = {Cadence.HOUR: "%Y-%m-%d_%H", Cadence.MONTH: "%Y-%m"}.get(cadence, "%Y-%m-%d")
            raise ValueError(f"The pattern must state each file's {cadence}, like {{date:{example}}}.")

    def match(self, path: str) -> re.Match[str] | None:
        return self._compiled.fullmatch(path)

    @staticmethod
    def time_of(match: re.Match[str], zone: ZoneInfo) -> datetime:
        """Return the time that a matching path states. Raise ValueError if there is no such time."""
        found = match.groupdict()
        year = int(found.get("Y") or found.get("G") or 0) or _year_of_century(found["y"])
        if "j" in found:
            day = date(year, 1, 1) + timedelta(int(found["j"]) - 1)
            if day.year != year:
                raise ValueError(f"{year} has no day {found['j']}")
        elif "V" in found and "d" not in found:
            day = date.fromisocalendar(year, int(found["V"]), 1)
        else:
            name = found.get("b") or found.get("B")
            month = _MONTHS.index(name[:3].lower()) + 1 if name else int(found["m"])
            day = date(year, month, int(found.get("d", 1)))
        clock = ":".join(f"{int(found.get(letter, 0)):02}" for letter in "HMS")
        moment = datetime.fromisoformat(f"{day}T{clock}{found.get('z', '')}")
        return moment if moment.tzinfo else moment.replace(tzinfo=zone)

    def _add_literal(self, text: str) -> None:
        self.glob += (text.lstrip("*") if self.glob.endswith("*") else text).replace("[", "[[]")
        wildcards = {"**/": "(?:.*/)?", "*": "[^/]*?", "?": "[^/]"}
        self._expression += "".join(
            wildcards.get(piece) or re.escape(piece) for piece in re.split(r"(\*\*/|\*|\?)", text)
        )

    def _add_placeholder(self, text: str) -> None:
        name, _, spelling = text.partition(":")
        if name != "date":
            raise ValueError(f"{{{text}}} is not understood. Write the date like {{date:%Y-%m-%d}}.")
        spelling = spelling.replace("%-", "%") or "%Y-%m-%d"
        # Without separators, only a fixed width can tell 1 November from 11 January.
        separated = not re.search(r"%[^bB]%[^bBz]", spelling)
        self._expression += r"(?<!\d)" if self._expression.endswith("*?") else ""
        for index, piece in enumerate(re.split(r"%(.)", spelling)):
            if index % 2 == 0:
                self._add_literal(piece)
                continue
            if piece not in _DIRECTIVES:
                raise ValueError(f"%{piece} is not supported. Use %{', %'.join(_DIRECTIVES)}.")
            digits = r"\d{1,2}+" if separated and piece in _ONE_OR_TWO_DIGITS else _DIRECTIVES[piece]
            self._expression += f"(?P={piece})" if piece in self.directives else f"(?P<{piece}>{digits})"
            self.directives.add(piece)
            self.glob += "" if self.glob.endswith("*") else "*"


def _year_of_century(digits: str) -> int:
    return datetime.strptime(digits, "%y").replace(tzinfo=UTC).year
