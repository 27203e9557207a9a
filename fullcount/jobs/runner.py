"""What a runner does for one job, whatever the system that the job runs on."""

from enum import StrEnum
from typing import NamedTuple, Protocol


class JobStatus(StrEnum):
    UNFINISHED = "unfinished"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    REFUSED = "refused"  # it never started
    CANCELLED = "cancelled"
    LOST = "lost"  # it is over, and nothing says how it ended


class Sighting(NamedTuple):
    status: JobStatus
    error: str = ""


class Runner(Protocol):
    """A method raises FullcountError where it cannot tell what is, or what became of its call."""

    request_seconds: float  # how long a submission that got no reply may still arrive
    poll_seconds: float

    def submit(self) -> None:
        """Start the job, unless one with its id exists. Raise NotApplied if it surely has not started."""

    def look(self) -> Sighting | None:
        """Return None if there is no job with this id."""

    def cancel(self) -> bool:
        """Ask the job to stop, without waiting. Return False if there was no job to ask."""
