"""Which declared column a label stands for."""

from collections.abc import Mapping, Sequence

from fullcount.project.columns import Column, Tabular, folded, spaced


class Owners:
    """Case, spacing, `_` and `-` make no difference, except between labels that differ in nothing else."""

    def __init__(self, columns: Mapping[str, Column], more: Sequence[str] = ()) -> None:
        labels = {name: name for name in more}
        labels |= {label: name for name, column in columns.items() for label in (name, *column.aliases)}
        self.exact = {spaced(label): name for label, name in labels.items()}
        self.folded: dict[str, str | None] = {}
        for label, name in labels.items():
            key = folded(label)
            self.folded[key] = name if self.folded.get(key, name) == name else None

    def of(self, label: str) -> str | None:
        return self.folded.get(folded(label)) or self.exact.get(spaced(label))


def as_declared(labels: Sequence[str], declared: Tabular) -> list[str]:
    """Match as a file's labels are matched. DuckDB keeps the case of the input's column, not that of the query."""
    owners = Owners(declared.columns, declared.key)
    names = set(owners.exact.values())
    spelled = list(labels)
    for position, label in enumerate(labels):
        name = owners.of(label) or label
        if name not in spelled and label not in names:
            spelled[position] = name
    return spelled


def labels_by_name(labels: Sequence[str], columns: Mapping[str, Column]) -> dict[str, str]:
    """Return the label that each declared column has among these: its own name, for choice."""
    owners = Owners(columns)
    found = {name: label for label in reversed(labels) if (name := owners.of(label))}
    return found | {label: label for label in labels if label in columns}
