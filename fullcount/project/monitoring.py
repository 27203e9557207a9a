"""Where alerts go, and what the watchdog expects. No message here repeats a URL, which may hold a secret."""

from datetime import timedelta
from enum import StrEnum
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from fullcount.digests import digest_of_text
from fullcount.project.base import Duration, Section, Texts, one_or_many


class Severity(StrEnum):
    WARNING = "warning"
    ERROR = "error"
    CRITICAL = "critical"

    @property
    def rank(self) -> int:
        return list(Severity).index(self)


def _service_url(text: str) -> str:
    if "://" not in text and "${" not in text:
        raise ValueError("This is not a URL. Write it like json://127.0.0.1:9000, or name a variable: ${SLACK_URL}.")
    return text


def _web_address(text: str) -> str:
    if not text.startswith(("http://", "https://")):
        raise ValueError("This must start with http:// or https://.")
    return text.rstrip("/")


WebAddress = Annotated[str, AfterValidator(_web_address)]


class Channel(Section):
    """Somewhere to send alerts. A URL is short for `url`."""

    url: Annotated[str, AfterValidator(_service_url)] = Field(
        repr=False, description="An Apprise URL, in which `${VARIABLE}` is expanded."
    )
    owners: Texts = Field(default=(), description="The owners whose alerts it gets; if unset, everyone's.")
    severity: Severity = Field(default=Severity.WARNING, description="The lowest severity that it gets.")

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        return {"url": value} if isinstance(value, str) else value

    @property
    def id(self) -> str:
        """What the ledger knows it by."""
        return digest_of_text(self.url)[:8]


Channels = Annotated[tuple[Channel, ...], BeforeValidator(lambda value: () if value is None else one_or_many(value))]


class Watchdog(Section):
    """The process that watches deadlines, the scheduler and the store from outside Dagster."""

    poll: Duration = Field(
        default=timedelta(seconds=15), ge=timedelta(seconds=1), description="The time between its passes."
    )
    # Dagster ticks every 5 s at best.
    grace: Duration = Field(
        default=timedelta(minutes=2),
        ge=timedelta(seconds=10),
        description="How long Dagster's daemon may be silent, at least 10s.",
    )
    daemon: bool | None = Field(
        default=None, description="Whether a Dagster daemon should be running; if unset, yes once one has been seen."
    )
    slow_after: Duration = Field(
        default=timedelta(minutes=30), gt=timedelta(0), description="How long a run may take before it counts as slow."
    )
    sample: int | None = Field(
        default=None,
        ge=0,
        description="About how many older stored files each pass checks, where 0 leaves the store alone; if unset, "
        "2,000, or 20 on S3.",
    )
    ping: Annotated[str, AfterValidator(_service_url)] | None = Field(
        default=None, repr=False, description="The URL of an outside dead-man's switch, such as Healthchecks."
    )
    host: str = Field(default="127.0.0.1", description="The address on which the status page is served.")
    port: int | None = Field(
        default=None,
        ge=1,
        le=65535,
        description="The status page's port; if unset, 3100, or any free port if that is taken.",
    )
    url: WebAddress | None = Field(
        default=None, description="The status page's address for its readers, if it is behind a proxy."
    )
    dagster_url: WebAddress | None = Field(
        default=None, description="The address of Dagster's UI; if unset, that of `fullcount dev`."
    )
