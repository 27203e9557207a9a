"""Find and read `fullcount.yaml`, and say where it is wrong."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from fullcount.errors import UsageError, suggestion
from fullcount.project.base import Location, Mistake
from fullcount.project.document import Document
from fullcount.project.graph import Project, assets_of
from fullcount.project.settings import Settings

FILE_NAME = "fullcount.yaml"
PROJECT_VARIABLE = "FULLCOUNT_PROJECT"
_MOST_ERRORS = 10
_WANTED = {
    "dict_type": "a mapping of names to settings",
    "model_type": "a mapping of settings",
    "tuple_type": "a list, like [a, b]",
    "string_type": "text. Put it in quotes if it has { or [ in it",
    "bool_parsing": "true or false",
    "int_parsing": "a whole number",
    "float_parsing": "a number",
}
_parsed = lru_cache(maxsize=8)(Document)  # sensors and effects load the same text again and again


def load_project(path: str | Path | None = None) -> Project:
    """Load the project at `path`, or else at FULLCOUNT_PROJECT, or else in the current folder."""
    root = root_of(path)
    return read_project(root, root / FILE_NAME)


def root_of(path: str | Path | None) -> Path:
    given = Path(path or os.environ.get(PROJECT_VARIABLE) or ".").expanduser().resolve()
    return given.parent if given.name == FILE_NAME else given


def read_project(root: Path, file: Path) -> Project:
    document = _read(file)
    try:
        settings = Settings.model_validate(document.value)
        return Project(root, settings, assets_of(settings))
    except ValidationError as error:
        mistakes = list(_mistakes(error.errors()))
    except Mistake as mistake:
        mistakes = [(mistake.at, str(mistake))]
    raise UsageError("\n".join(_placed(document, at, message) for at, message in mistakes[:_MOST_ERRORS]))


def refusal(project: Project, at: Location, message: str) -> UsageError:
    """Return the error for a setting that turned out wrong after the project was loaded."""
    return UsageError(_placed(_read(project.root / FILE_NAME), at, message))


def _read(file: Path) -> Document:
    try:
        return _parsed(file.read_text(encoding="utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        raise UsageError(
            f"There is no {FILE_NAME} in {file.parent}. Go to the project's folder or set {PROJECT_VARIABLE}. "
            "To start a project, use `fullcount init` or `fullcount demo`."
        ) from None
    except UnicodeDecodeError:
        raise UsageError(f"{FILE_NAME} is not UTF-8 text. Save it as UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UsageError(
            f"{FILE_NAME} line {line}: {error.problem}. "
            "Indent with spaces, and put quotes around text that has a colon, a brace or a % in it."
        ) from None
    except (yaml.YAMLError, RecursionError) as error:
        raise UsageError(f"{FILE_NAME} is not YAML: {error}") from None


def _placed(document: Document, at: Location, message: str) -> str:
    path = ".".join(step for step in at if isinstance(step, str) and step != "[key]")
    return f"{FILE_NAME} line {document.line_of(at)}{f', {path}' if path else ''}: {message}"


def _mistakes(errors: list[ErrorDetails]) -> Iterator[tuple[Location, str]]:
    for error in errors:
        at, context = error["loc"], error.get("ctx", {})
        if cause := context.get("error"):
            yield (*at, *getattr(cause, "at", ())), str(cause)
        elif error["type"] == "missing":
            yield at[:-1], f"`{at[-1]}` is missing. Add it."
        elif error["type"] in ("enum", "literal_error"):
            choices = re.findall(r"'(.*?)'", context["expected"])
            yield at, f"`{error['input']}` is not allowed. {suggestion(str(error['input']), choices)}"
        elif error["type"] in _WANTED:
            yield at, f"This must be {_WANTED[error['type']]}."
        else:
            yield at, f"{error['msg']}."
