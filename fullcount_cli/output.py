"""What all subcommands print with. Text from users' files stays text."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Annotated

import typer

TROUBLE, WRONG_CALL = 1, 2
# The groups of `--help`.
PANELS = START, BUILD, LOOK, DECIDE, OPERATE = "Start", "Build", "Look", "Decide", "Operate"


def _not_blank(text: str) -> str:
    if not text.strip():
        raise typer.BadParameter("It must not be empty.")
    return text


Json = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")]
Reason = Annotated[str, typer.Option(callback=_not_blank, help="Why. It is kept in the ledger with your name.")]
AssetName = Annotated[str, typer.Argument(metavar="ASSET")]
PartitionKey = Annotated[str | None, typer.Argument(metavar="[PARTITION]", help="The partition, like 2025-03-05.")]

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Escape the characters with which a file could steer the terminal."""
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text.encode(errors="replace").decode())


def say(text: str = "") -> None:
    print(printable(text))


def complain(text: str) -> None:
    print(printable(text), file=sys.stderr)


def print_json(value: object) -> None:
    print(json.dumps(value, default=str))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], right: Iterable[int] = ()) -> None:
    """Print columns that are never cut, with those at the positions in `right` aligned right."""
    from rich.cells import cell_len

    cells = [[printable(str(cell)).replace("\n", "\\n") for cell in row] for row in [header, *rows]]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["─" * width for width in widths])
    aligned_right = set(right)
    for row in cells:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        print(
            "  ".join(
                gap + cell if at in aligned_right else cell + gap
                for at, (cell, gap) in enumerate(zip(row, gaps, strict=True))
            ).rstrip()
        )
