"""A new delivery against the version of the same partition that is published."""

from collections.abc import Callable

from fullcount.records import ROW_COUNT, Problem, Result
from fullcount.sources.inbox import part_name
from fullcount.wording import listed

MOST_LOST = 0.02


def worse_than_served(new: Result, served: Result, starts_alike: Callable[[int], bool]) -> list[Problem]:
    """`starts_alike` says whether the two versions agree on their first so many rows."""
    figures = f"{new.rows_out:,} rows, where the published version has {served.rows_out:,}"
    # A lone file is recorded without its folder, and an inbox may move. So a folder counts only where it must.
    both = new.profile.parts, served.profile.parts
    needs_folders = 1 not in map(len, both) and any(len(set(map(_bare_name, parts))) < len(parts) for parts in both)
    name_of = part_name if needs_folders else _bare_name
    names = {name_of(file): rows for file, rows in new.profile.parts.items()}
    lacking = [file for file in served.profile.parts if name_of(file) not in names]
    halved = [file for file, rows in served.profile.parts.items() if 2 * names.get(name_of(file), rows) < rows]
    is_smaller = new.rows_out < served.rows_out
    was_renamed = len(lacking) == len(served.profile.parts) and (len(lacking) <= len(names) or not is_smaller)
    if lacking and not was_renamed:
        message = f"The new delivery lacks {listed(lacking)}. It has {figures}."
    elif new.rows_out < served.rows_out * (1 - MOST_LOST):
        message = f"The new delivery has {figures}."
    elif halved and is_smaller:
        message = f"In the new delivery, most rows of {listed(halved)} are gone. It has {figures}."
    elif _is_prefix(new, served, starts_alike):
        message = f"The new delivery is the published one cut short. It has {figures}."
    else:
        return []
    return [Problem(ROW_COUNT, message, acceptable=True)]


def _bare_name(file: str) -> str:
    return part_name(file.rpartition("/")[2])


def _is_prefix(new: Result, served: Result, starts_alike: Callable[[int], bool]) -> bool:
    if new.artifact == served.artifact or new.rows_out > served.rows_out:
        return False
    if new.profile.is_open_ended and new.details["bytes"] < served.details["bytes"]:
        # The cut may have fallen inside the last value.
        may_be_cut = new.rows_out < served.rows_out or not served.profile.is_open_ended
        return may_be_cut and starts_alike(new.rows_out - 1)
    return new.rows_out < served.rows_out and starts_alike(new.rows_out)
