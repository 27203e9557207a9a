"""Where a project's state lives when several machines work on it."""

from datetime import timedelta

from pydantic import Field, ValidationInfo, field_validator

from fullcount.project.base import Duration, Section

_SCHEMES = {"ledger": ("postgresql://", "postgres://"), "store": ("s3://",), "broker": ("redis://", "rediss://")}


class Shared(Section):
    """The services that several machines share."""

    ledger: str = Field(description="The URL of a PostgreSQL database for this project alone, which Dagster uses too.")
    store: str = Field(description="An `s3://` location, with credentials and endpoint from boto3's usual settings.")
    broker: str | None = Field(
        default=None, description="A Redis URL, with which the daemon's runs go to Celery workers."
    )
    runs: int = Field(
        default=4, ge=1, description="How many runs may go at once, which should be the number of worker slots."
    )
    partitions_per_run: int = Field(
        default=100, ge=1, description="The size of the runs into which a backfill or a large delivery is split."
    )
    lease: Duration = Field(
        default=timedelta(minutes=1),
        ge=timedelta(seconds=2),
        description="How long a run may be silent before it counts as dead.",
    )

    @field_validator("ledger", "store", "broker")
    @classmethod
    def _has_its_scheme(cls, url: str | None, info: ValidationInfo) -> str | None:
        schemes = _SCHEMES[info.field_name or ""]
        if url and not url.startswith((*schemes, "${")):
            raise ValueError(f"This must start with {schemes[0]}, or be a ${{VARIABLE}} that does.")
        return url
