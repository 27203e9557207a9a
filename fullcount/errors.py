"""Errors whose message is written for the user, and is shown without a traceback."""

import difflib
from collections.abc import Iterable


class FullcountError(Exception):
    """Something went wrong that trying again will not mend."""


class UsageError(FullcountError):
    """A wrong call or project file. The CLI exits with 2."""


class TransientError(FullcountError):
    """A failure that may pass. A task that raises it is tried again."""


class TaskError(FullcountError):
    """What a worker has raised, with its traceback and its last output among the `details`."""

    def __init__(self, message: str, details: dict[str, str]) -> None:
        super().__init__(message)
        self.details = details


class BadInput(FullcountError):
    """Input that cannot be read any further. Its partition is held."""

    check = "schema"


class DamagedInput(BadInput):
    """Input that is cut short or corrupt, so that rows may be lost."""

    check = "row_count"


def suggestion(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that names the nearest choice, or else lists them."""
    known = sorted(choices)
    if close := difflib.get_close_matches(word.lower(), known, n=1):
        return f"Did you mean `{close[0]}`?"
    return f"Choose from: {', '.join(known)}." if known else "There are none."
