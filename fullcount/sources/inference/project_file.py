"""Write a proposal as a short project file with comments."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

import yaml

from fullcount.periods import Cadence
from fullcount.project.columns import ColumnType
from fullcount.sources.inference.column_types import Choice
from fullcount.sources.inference.delivery import Delivery
from fullcount.sources.inference.proposal import Proposal
from fullcount.wording import counted

_COMMENTS = {
    "encoding": "detected from the bytes; check that accents look right",
    "members": "what is read from each archive",
    "separator": "",
    "quote": "",
    "escape": "",
    "widths": "",
    "sheets": "the others hold other tables",
    "rows_at": "",
    "count_at": "the number of rows is checked against it",
    "paged": "each page is a file of its own",
    "min_columns": "a file with fewer of these columns is another table",
    "table_from": "",
    "table_until": "",
    "skip_rows": "the first cells of rows that are not data",
    "header_line": "0 means no header: name such columns like  price: {type: float, aliases: [column_3]}",
    "units_row": "the row below the labels is not data",
    "short_rows": "rows leave out their last fields when those are empty",
    "decimal_mark": "",
    "date_order": "of dates like 03/04/2025",
    "null_values": "read as empty, except in text columns",
    "trim": "values are padded with spaces",
    "total_row": "not loaded, but checked against the rows",
    "trailer": "the last line; its count is checked",
    "footnotes": "how the lines below the table begin",
    "delivery": "each file repeats rows of the one before it; the table that ends in _current has each once",
    "key": "unique within each partition so far",
    "date_column": "inside its partition in every file so far",
    "segments": "a partition is held if one of its usual values is missing",
    "min_rows": "this feed often sends a file with no rows",
    "history": "these checks would hold what this feed has done before",
}
_LONG_PAST = timedelta(days=62)
_LONGEST_SIMPLE_KEY = 1000  # YAML's limit is 1,024 characters


def project_text(proposal: Proposal, project: str, feed: str, location: str, now: datetime) -> str:
    """`location` is the pattern of the folder, as seen from the project."""
    delivery = proposal.delivery
    lines = [
        f"# Written by `fullcount init` from {counted(len(delivery.paths), 'file')}. Edit it freely.",
        f"name: {_scalar(project)}",
    ]
    has_clock = any(choice.column.type is ColumnType.TIMESTAMP for choice in proposal.columns.values())
    if has_clock or (delivery.calendar and delivery.calendar.cadence is Cadence.HOUR):
        lines.append(_line("timezone: UTC", "of times with no offset; if they are local, write it like Europe/Paris"))
    comments = _COMMENTS | {key: _COMMENTS.get(key, "") for key in proposal.settings}
    if isinstance(total := proposal.settings.get("total_row"), dict) and total.get("sums") == []:
        comments["total_row"] = "not loaded, and not checked: no column adds up to it, so see whether rows are missing"
    body = [
        _line(f"files: {_scalar(location + proposal.files)}", "; ".join(proposal.layouts)),
        *_schedule(delivery, now),
        *(
            _line(f"{setting}: {_value(proposal.settings[setting])}", comment)
            for setting, comment in comments.items()
            if setting in proposal.settings
        ),
        "columns:",
        *(f"  {_column(name, choice)}" for name, choice in proposal.columns.items()),
    ]
    return "\n".join([*lines, "", "feeds:", f"  {_scalar(feed)}:", *(f"    {line}" for line in body), ""])


def table_project_text(project: str, feed: str, settings: dict[str, Any]) -> str:
    comments = {"date_column": "divides the rows into periods", "min_rows": "some periods have no rows"}
    body = [
        _line(f"{key}: {_value(value)}", comments.get(key, "")) for key, value in settings.items() if key != "columns"
    ]
    body += ["columns:", *(f"  {_scalar(name)}: {_value(kind)}" for name, kind in settings["columns"].items())]
    top = ["# Written by `fullcount init`. Edit it freely.", f"name: {_scalar(project)}"]
    top.append(_line("timezone: UTC", "of days, and of times with no offset; write a local one like Europe/Paris"))
    return "\n".join([*top, "", "feeds:", f"  {_scalar(feed)}:", *(f"    {line}" for line in body), ""])


def _schedule(delivery: Delivery, now: datetime) -> Iterator[str]:
    calendar = delivery.calendar
    if not calendar:
        yield "# The names state no month, week, day or hour, so this is one table with no partitions."
        return
    first, *_, last = [*delivery.partitions] * 2
    gaps = calendar.period_of(last) - calendar.period_of(first) + 1 - len(delivery.partitions)
    days = {time.weekday() for time in delivery.times.values()}
    comment = f"{first} to {last}" if first != last else f"only {first} is there to judge by"
    if gaps:
        is_on_weekdays = calendar.cadence is Cadence.DAY and len(days) == 5 and max(days) == 4
        comment += "; none at weekends" if is_on_weekdays else f"; {counted(gaps, calendar.cadence)} with no file"
    yield _line(f"every: {calendar.cadence}", comment)
    if calendar.cadence is Cadence.WEEK and min(delivery.times.values()).weekday() != calendar.weekday:
        yield _line(f"start: {first}", "weeks start on this weekday, so that each has one delivery")
    # An `end` would silently ignore any later file, and an old folder may be a sample of a feed that lives on.
    if now - calendar.start(calendar.period_of(last) + 2) > _LONG_PAST:
        yield _line(f"# end: {last}", "set this if no more files will come, or each later one counts as missing")


def _column(name: str, choice: Choice) -> str:
    settings = choice.column.model_dump(mode="json", exclude_defaults=True)
    key, value = _scalar(name), _value(settings) if len(settings) > 1 else settings["type"]
    text = f"{key}: {value}" if len(key) < _LONGEST_SIMPLE_KEY else f"? {key}\n      : {value}"
    return _line(text, "; ".join(choice.remarks))


def _line(text: str, comment: str) -> str:
    """A line break in a comment would turn the rest of it into settings."""
    comment = "".join(sign if sign.isprintable() else " " for sign in comment)
    return f"{text}  # {comment}" if comment else text


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_value(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    return _scalar(str(value)) if isinstance(value, str) else str(value).lower()


def _scalar(text: str) -> str:
    """Leave out the quotes only where no YAML reader could see anything but this text."""
    is_plain = re.fullmatch(r"[^\W\d][\w-]*( [\w-]+)*", text) and yaml.safe_load(text) == text
    return text if is_plain else yaml.dump(text, default_style='"', allow_unicode=True, width=1 << 30).rstrip("\n")
