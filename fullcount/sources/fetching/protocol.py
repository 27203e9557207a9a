"""What a source is asked for, and what it answers. The answer then stands in for a delivered file."""

from dataclasses import dataclass, field
from pathlib import Path
from zoneinfo import ZoneInfo

from fullcount.periods import Interval
from fullcount.project.feed import Feed
from fullcount.records import Source


@dataclass(frozen=True)
class Order:
    feed: Feed  # with its columns, zone and query filled in
    root: Path
    scratch: Path
    zone: ZoneInfo  # the project's, by which the periods are cut
    periods: dict[str, Interval | None]  # by partition, in order
    # The partitions whose stamp is wanted, each with the one that it had. One that still has it need not be read.
    stamps: dict[str, str] = field(default_factory=dict)
    has_newest: bool = False


Answer = dict[str, Source]  # by partition. One that is unchanged is left out.
