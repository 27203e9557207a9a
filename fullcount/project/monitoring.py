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
    url: Annotated[str, AfterValidator(_service_url)] = Field(repr=False)
    owners: Texts = ()  # default: everyone's alerts
    severity: Severity = Severity.WARNING  # the least that it gets

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        return {"url": value} if isinstance(value, str) else value

    @property
    def id(self) -> str:
        """What the ledger knows it by."""
        return digest_of_text(self.url)[:8]


Channels = Annotated[tuple[Channel, ...], BeforeValidator(lambda value: () if value is None else one_or_many(value))]


class Watchdog(Section):
    poll: Duration = Field(default=timedelta(seconds=15), ge=timedelta(seconds=1))
    grace: Duration = Field(default=timedelta(minutes=2), ge=timedelta(seconds=10))  # Dagster ticks every 5 s at best
    daemon: bool | None = None  # default: one is expected once one has been seen
    slow_after: Duration = Field(default=timedelta(minutes=30), gt=timedelta(0))
    sample: int | None = Field(default=None, ge=0)  # older stored files looked at in one pass; 0 leaves the store alone
    ping: Annotated[str, AfterValidator(_service_url)] | None = Field(default=None, repr=False)
    host: str = "127.0.0.1"
    port: int | None = Field(default=None, ge=1, le=65535)
    url: WebAddress | None = None  # of the status page, as its readers reach it
    dagster_url: WebAddress | None = None
