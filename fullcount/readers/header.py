"""Match a file's labels to the declared columns, by name and alias."""

from collections.abc import Mapping, Sequence

from fullcount.errors import BadInput
from fullcount.project.columns import Column, folded
from fullcount.wording import listed, quoted


def match_columns(labels: Sequence[str], columns: Mapping[str, Column], where: str) -> dict[str, int]:
    """Return the position of each declared column that the labels have."""
    names = {folded(label): name for name, column in columns.items() for label in (name, *column.aliases)}
    positions: dict[str, int] = {}
    for position, label in enumerate(labels):
        name = names.get(folded(label))
        if name is not None and positions.setdefault(name, position) != position:
            raise BadInput(
                f"{where}: both {quoted(labels[positions[name]])} and {quoted(label)} match the column {name}. "
                "Ask for a file with only one of them."
            )
    if missing := [name for name, column in columns.items() if column.required and name not in positions]:
        raise BadInput(
            f"{where}: the header lacks {listed(missing)}. It has {listed([quoted(x) for x in labels], 12)}. "
            "If a column was renamed, add the new name to its `aliases`; if it may be absent, "
            "set `required: false`."
        )
    return positions
