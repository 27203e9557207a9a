"""Where a project's state lives when several machines work on it."""

from datetime import timedelta

from pydantic import Field, ValidationInfo, field_validator

from fullcount.project.base import Duration, Section

_SCHEMES = {"ledger": ("postgresql://", "postgres://"), "store": ("s3://",), "broker": ("redis://", "rediss://")}


class Shared(Section):
    ledger: str  # Dagster's storage goes into the same database
    store: str
    broker: str | None = None  # with it, runs go to Celery workers
    runs: int = Field(default=4, ge=1)  # at once; the number of workers' slots
    partitions_per_run: int = Field(default=100, ge=1)
    lease: Duration = Field(default=timedelta(minutes=1), ge=timedelta(seconds=2))  # a run this silent is dead

    @field_validator("ledger", "store", "broker")
    @classmethod
    def _has_its_scheme(cls, url: str | None, info: ValidationInfo) -> str | None:
        schemes = _SCHEMES[info.field_name or ""]
        if url and not url.startswith((*schemes, "${")):
            raise ValueError(f"This must start with {schemes[0]}, or be a ${{VARIABLE}} that does.")
        return url
