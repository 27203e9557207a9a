"""Call a model's code. Its errors come from deep inside libraries, so they are reported with their traceback."""

import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from fullcount.errors import FullcountError
from fullcount.releases.registry import serving
from fullcount.user_code.loader import describe_error

_MOST_FRAMES, _MOST_LETTERS = 12, 1500


def predictions(model: Any, method: str, frame: pd.DataFrame) -> Any:
    """These calls are ours, so the user could do nothing about a warning that the model was fitted without names."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X has feature names")
        return serving.predictions(model, method, frame)


@contextmanager
def with_traceback(root: Path, context: str = "") -> Iterator[None]:
    try:
        yield
    except FullcountError:
        raise
    except Exception as error:
        raise FullcountError(f"{context} {traced(error, root)}".lstrip()) from error


def traced(error: Exception, root: Path) -> str:
    """Leave out the frames above the project's first, which are ours."""
    frames = traceback.extract_tb(error.__traceback__)
    is_own = (Path(f.filename).is_relative_to(root) and "site-packages" not in f.filename for f in frames)
    frames[: next((place for place, own in enumerate(is_own) if own), 0)] = []
    frames[_MOST_FRAMES // 2 : -_MOST_FRAMES // 2] = []
    lines = (f'  File "{_short(f.filename, root)}", line {f.lineno}, in {f.name}\n    {f.line}' for f in frames)
    return "\n".join([describe_error(error, root)[:_MOST_LETTERS], "Traceback (most recent call last):", *lines, ""])


def _short(file: str, root: Path) -> str:
    return file.rpartition("site-packages/")[2].removeprefix(f"{root}/")
