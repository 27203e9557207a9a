"""The sizes past which a file is refused. docs/files.md states them."""

from fullcount.errors import BadInput

MEGABYTE = 1 << 20
LONGEST_RECORD = 16 * MEGABYTE
MOST_COLUMNS = 16_384
MOST_TITLE_LINES = 100
LAST_HEADER_LINE = 1000  # if it is declared
MOST_HEADER_ROWS = 8
MOST_UNPACKED = 256 * 1024 * MEGABYTE
# Tables shrink to a tenth or a fiftieth, so beyond a first allowance this much more marks a bomb.
MOST_EXPANSION, FREE_EXPANSION = 250, 64 * MEGABYTE
# These are read whole, so memory grows with them.
LARGEST_JSON_DOCUMENT = 128 * MEGABYTE
LARGEST_WORKBOOK = 2048 * MEGABYTE
MOST_SHEET_CELLS = 50_000_000


def require_few_columns(count: int, where: str) -> None:
    if count > MOST_COLUMNS:
        raise BadInput(f"{where} has more than {MOST_COLUMNS:,} columns, the limit. Ask for a narrower file.")


def require_modest_expansion(unpacked: int, packed: int, name: str) -> None:
    if unpacked > MOST_UNPACKED:
        raise BadInput(f"{name} unpacks to more than {MOST_UNPACKED >> 30} GB, the limit. Ask for it in parts.")
    if unpacked > FREE_EXPANSION + MOST_EXPANSION * packed:
        raise BadInput(
            f"{name} unpacks to more than {MOST_EXPANSION} times its size, the limit. "
            "If it really is a table, deliver it unpacked."
        )
