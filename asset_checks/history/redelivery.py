"""A new delivery against the version of the same partition that is published."""

import re
from collections.abc import Callable

from fullcount.records import ROW_COUNT, Problem, Result
from fullcount.wording import listed

MOST_LOST = 0.02


def part_name(file: str) -> str:
    """Return a file's name without the extensions that only say how it is written."""
    return re.sub(r"(\.[A-Za-z][A-Za-z0-9]{0,6})?(\.(gz|gzip|zip|bz2|xz|zst))?$", "", file, count=1, flags=re.I)


def worse_than_served(new: Result, served: Result, starts_alike: Callable[[int], bool]) -> list[Problem]:
    """`starts_alike` says whether the two versions agree on their first so many rows."""
    figures = f"{new.rows_out:,} rows, where the published version has {served.rows_out:,}"
    names = {part_name(file) for file in new.profile.parts}
    lacking = [file for file in served.profile.parts if part_name(file) not in names]
    is_smaller = new.rows_out < served.rows_out
    was_renamed = len(lacking) == len(served.profile.parts) and (len(lacking) <= len(names) or not is_smaller)
    if lacking and not was_renamed:
        message = f"The new delivery lacks {listed(lacking)}. It has {figures}."
    elif new.rows_out < served.rows_out * (1 - MOST_LOST):
        message = f"The new delivery has {figures}."
    elif _is_prefix(new, served, starts_alike):
        message = f"The new delivery is the published one cut short. It has {figures}."
    else:
        return []
    return [Problem(ROW_COUNT, message, acceptable=True)]


def _is_prefix(new: Result, served: Result, starts_alike: Callable[[int], bool]) -> bool:
    if new.artifact == served.artifact or new.rows_out > served.rows_out:
        return False
    if new.profile.is_open_ended and new.details["bytes"] < served.details["bytes"]:
        # The cut may have fallen inside the last value.
        may_be_cut = new.rows_out < served.rows_out or not served.profile.is_open_ended
        return may_be_cut and starts_alike(new.rows_out - 1)
    return new.rows_out < served.rows_out and starts_alike(new.rows_out)
