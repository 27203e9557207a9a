"""The settings that every asset has."""

import re
from datetime import timedelta
from typing import Annotated

from pydantic import BeforeValidator, Field, field_validator

from fullcount.project.base import Duration, Name, Section, Texts, one_or_many
from fullcount.project.deadlines import FreshBy, WhenLate
from fullcount.project.edges import Branch, Wait


class Retry(Section):
    """How often, and how soon, something is tried again after a transient error."""

    attempts: int = Field(default=3, ge=1, le=100, description="The most tries in all.")
    backoff: Duration = Field(
        default=timedelta(seconds=1), description="The wait before the second try, which doubles after each one."
    )


class TaskSettings(Section):
    """Settings that every asset takes."""

    description: str = Field(default="", description="What the asset is, as shown in Dagster.")
    owner: str | None = Field(
        default=None, description="An e-mail address or a team, who gets its alerts; if unset, the project's owner."
    )
    group: Name | None = Field(default=None, description="Its asset group in Dagster.")
    deps: Texts = Field(
        default=(), description="Your own Dagster assets that must run before it, like `staging/token`."
    )
    timeout: Duration = Field(
        default=timedelta(hours=1), gt=timedelta(0), description="How long one attempt at a partition may take."
    )
    retry: Retry = Field(default_factory=Retry, description="How a task is tried again after a transient error.")
    cache: bool = Field(
        default=True, description="With `false`, every run that a person or a schedule starts computes it again."
    )
    wait_for: Annotated[tuple[Wait, ...], BeforeValidator(one_or_many)] = Field(
        default=(), description="Approvals, marker files or signals that it waits for, in order."
    )
    when: Branch | None = Field(default=None, description="A condition that decides whether each partition is built.")
    fresh_by: FreshBy | None = Field(
        default=None, description="Its deadline; `false` also removes the default deadline of a feed."
    )
    when_late: WhenLate | None = Field(
        default=None, description="What it does when its inputs are late, in place of the action that they declare."
    )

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
