"""What a task prints. Workers share one stream, so each line is written whole and says whose it is."""

import io
import os
import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

_LINES_KEPT = 40
_LONGEST_KEPT = 300  # bytes of one line
_LONGEST_PENDING = 1 << 16  # a progress bar may never end its line


class _Lines(io.RawIOBase):
    def __init__(self) -> None:
        self.label, self.pending = b"", b""
        self.last: deque[bytes] = deque(maxlen=_LINES_KEPT)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 2

    def write(self, data: Any) -> int:
        *lines, self.pending = (self.pending + bytes(data)).split(b"\n")
        if len(self.pending) > _LONGEST_PENDING:
            lines, self.pending = [*lines, self.pending], b""
        for line in lines:
            self.last.append(line[:_LONGEST_KEPT])
            with suppress(OSError):  # a closed terminal must not fail the task
                os.write(2, self.label + line + b"\n")
        return len(data)


_lines = _Lines()


def capture_output() -> None:
    sys.stdout = sys.stderr = io.TextIOWrapper(_lines, "utf-8", "backslashreplace", write_through=True)


def label_output(label: str) -> None:
    _lines.label = f"[{label}] ".encode()


def labelled(label: str, call: Callable[[], Any]) -> Any:
    label_output(label)
    return call()


def take_output() -> str:
    """End a task's output, and return its last lines."""
    if _lines.pending:
        _lines.write(b"\n")
    text = b"\n".join(_lines.last).decode(errors="replace")
    _lines.last.clear()
    _lines.label = b""
    return text
