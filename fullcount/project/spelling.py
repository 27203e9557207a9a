"""A computed table's columns under the names that its declarations give them."""

from collections.abc import Sequence

from fullcount.project.columns import Tabular, folded


def as_declared(labels: Sequence[str], declared: Tabular) -> list[str]:
    """Match as a file's labels are matched. DuckDB keeps the case of the input's column, not that of the query."""
    names = {folded(name): name for name in declared.key}
    names |= {folded(label): name for name, column in declared.columns.items() for label in (name, *column.aliases)}
    spelled = list(labels)
    for position, label in enumerate(labels):
        name = names.get(folded(label), label)
        if name not in spelled and label not in names.values():
            spelled[position] = name
    return spelled
