"""The settings that every asset has."""

import re
from datetime import timedelta
from typing import Annotated

from pydantic import BeforeValidator, Field, field_validator

from fullcount.project.base import Duration, Name, Section, Texts, one_or_many
from fullcount.project.deadlines import FreshBy, WhenLate
from fullcount.project.edges import Branch, Wait


class Retry(Section):
    attempts: int = Field(default=3, ge=1, le=100)
    backoff: Duration = timedelta(seconds=1)  # doubles after each try


class TaskSettings(Section):
    description: str = ""
    owner: str | None = None
    group: Name | None = None
    deps: Texts = ()  # Dagster keys of the team's own assets that come first
    timeout: Duration = Field(default=timedelta(hours=1), gt=timedelta(0))
    retry: Retry = Field(default_factory=Retry)
    cache: bool = True
    wait_for: Annotated[tuple[Wait, ...], BeforeValidator(one_or_many)] = ()
    when: Branch | None = None
    fresh_by: FreshBy | None = None
    when_late: WhenLate | None = None  # in place of the action that its late inputs declare

    @field_validator("fresh_by", mode="before")
    @classmethod
    def _can_be_switched_off(cls, value: object) -> object:
        return None if str(value).lower() == "false" else value

    @field_validator("timeout")
    @classmethod
    def _can_be_waited_for(cls, timeout: timedelta) -> timedelta:
        if timeout > timedelta(days=24):  # the most that poll(2) takes
            raise ValueError("A task's timeout may be at most 24d.")
        return timeout

    @field_validator("deps")
    @classmethod
    def _are_asset_keys(cls, deps: tuple[str, ...]) -> tuple[str, ...]:
        for key in deps:
            if not re.fullmatch(r"[^/]+(/[^/]+)*", key.strip()) or key != key.strip():
                raise ValueError(f"`{key}` is not a Dagster asset key. Write it like download or staging/orders.")
        return tuple(dict.fromkeys(deps))

    @property
    def is_reusable(self) -> bool:
        return self.cache
