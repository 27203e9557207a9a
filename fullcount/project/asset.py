"""An asset, as one entry of the project file declares it."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field

from fullcount.periods import Cadence
from fullcount.project.base import Location
from fullcount.project.checks import OwnCheck
from fullcount.project.columns import Column
from fullcount.project.inputs import Input
from fullcount.project.release import Release
from fullcount.project.task import TaskSettings


@dataclass(frozen=True, eq=False)
class Kind:
    """What readers, deadlines and the watchdog know of a kind of asset. They never run one."""

    name: str
    is_table: bool = False
    is_model: bool = False
    is_page: bool = False
    is_exported: bool = False  # its rows go to an outside system, whose readers we do not see
    is_delivered: bool = False  # its rows come from outside, not from other assets
    inherits_cadence: bool = False
    judges_candidates: bool = False  # what it turns down was never served
    promotes_candidates: bool = False

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Asset:
    name: str
    kind: Kind
    spec: TaskSettings
    location: Location  # in the project file
    inputs: tuple[Input, ...] = ()
    cadence: Cadence | None = None
    columns: dict[str, Column] = field(default_factory=dict)  # of its own rows, as far as they are declared
    checks: dict[str, OwnCheck] = field(default_factory=dict)
    check_inputs: tuple[Input, ...] = ()  # what those read. Each is called CHECK.NAME.
    release: Release | None = None  # of the model that it belongs to
    takes_models: bool = False  # as inputs, besides tables
    may_ask: bool = False  # for a person's word, though it declares no approval
    takes_partial_periods: bool = False
    input_setting: str | None = "inputs"  # where the user names its inputs; None if they follow from other settings

    @property
    def declared_name(self) -> str:
        """Its name in the project file: for each of a model's assets, the model's."""
        return str(self.location[1])

    @property
    def evidence(self) -> list[str]:
        """The assets that its branch looks at."""
        return self.spec.when.predicate.assets if self.spec.when else []

    @property
    def parents(self) -> list[str]:
        return list(dict.fromkeys([*(item.asset for item in self.other_inputs), *self.evidence, *self.checked_against]))

    @property
    def checked_against(self) -> list[str]:
        read = (
            name for check in self.checks.values() for name in (check.other_asset, *(i.asset for i in check.inputs))
        )
        return [name for name in read if name and name != self.name]

    @property
    def other_inputs(self) -> list[Input]:
        """Its inputs, without its own earlier partitions."""
        return [item for item in self.inputs if item.asset != self.name]

    @property
    def reads_itself(self) -> bool:
        return any(item.asset == self.name for item in self.inputs)

    @property
    def asks_people(self) -> bool:
        return self.may_ask or any(wait.approval for wait in self.spec.wait_for)


class Declaration(TaskSettings):
    """One entry under `feeds`, `datasets` or another section of assets."""

    @abstractmethod
    def assets(self, name: str, at: Location) -> Iterator[Asset]: ...
