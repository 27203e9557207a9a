"""A batch job that makes a dataset somewhere else: what to start, where it may run, and what its errors mean."""

import re
from collections.abc import Callable, Collection, Mapping
from datetime import timedelta
from enum import StrEnum
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from fullcount.errors import suggestion
from fullcount.project.base import Duration, Mistake, Section, one_or_many
from fullcount.project.task import Retry

# Not ${NAME}, which is a shell's. {{name}} stands for the text {name}.
_PLACEHOLDER = re.compile(r"\{(\{[A-Za-z][\w.]*\})\}|(?<!\$)\{([A-Za-z][\w.]*)\}")
_ALWAYS_KNOWN = ("job_id", "target", "output", "report", "python", "partition", "seed")
_KNOWN_WITH_PARTITIONS = ("partition_date", "partition_start", "partition_end")
_LONGEST_BACKOFF = 3600.0


def filled(template: Any, values: Mapping[str, Any]) -> Any:
    """Replace the placeholders in each text of a list or mapping. A value is never searched for more of them."""
    return _with_each_text(template, lambda text: _PLACEHOLDER.sub(lambda m: m[1] or str(values[m[2]]), text))


def placeholders_in(template: Any) -> list[str]:
    found: list[str] = []
    _with_each_text(template, lambda text: found.extend(m[2] for m in _PLACEHOLDER.finditer(text) if m[2]))
    return found


def _with_each_text(value: Any, change: Callable[[str], Any]) -> Any:
    if isinstance(value, dict):
        return {str(name): _with_each_text(item, change) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_each_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def _pattern(text: str) -> str:
    try:
        if re.search(text, ""):
            raise ValueError(f"`{text}` would match every error. Give some of the error's words.")
    except re.error as error:
        raise ValueError(f"This is not a regular expression: {error}.") from None
    return text


def _has_no_gap(value: Any) -> Any:
    if value is None:  # which is how YAML reads the inside of a bare {target}
        raise ValueError('A value is empty. Put a placeholder in quotes, like "{target}".')
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        _has_no_gap(item)
    return value


def _named(value: Any) -> Any:
    if isinstance(value, dict) and not value.get("name"):
        raise ValueError("A target needs a `name`.")
    return {"name": value} if isinstance(value, str) else value


Patterns = Annotated[tuple[Annotated[str, AfterValidator(_pattern)], ...], BeforeValidator(one_or_many)]
Target = Annotated[dict[str, str], BeforeValidator(_named)]


class ErrorRules(Section):
    """Regular expressions for a job's errors. They are tried in this order, and before the built-in ones."""

    permanent: Patterns = Field(default=(), description="Errors that fail the partition at once.")
    capacity: Patterns = Field(default=(), description="Errors after which the next target is tried.")
    transient: Patterns = Field(default=(), description="Errors after which the same target is tried again.")


class JobRetry(Retry):
    """How a job is tried again on one target after a transient error."""

    # The second wait outlasts a quota that is counted by the minute.
    backoff: Duration = Field(
        default=timedelta(seconds=30), description="The wait before the second try, which doubles up to an hour."
    )

    def delay(self, failures: int) -> float:
        return min(self.backoff.total_seconds() * 2.0 ** (failures - 1), _LONGEST_BACKOFF)


class Credentials(StrEnum):
    APPLICATION_DEFAULT = "application_default"
    ANONYMOUS = "anonymous"


class Dataproc(Section):
    """A Dataproc Serverless batch."""

    project: str = Field(description="The Google Cloud project.")
    region: str = Field(description="The region in which the batch is created.")
    # No default, because looking for Google's may contact its metadata server.
    credentials: Credentials = Field(description="Google's default credentials, or `anonymous` for an emulator.")
    staging: str = Field(
        description="A `gs://` location that both fullcount and the batch can write to; with `anonymous`, a folder."
    )
    batch: Annotated[dict[str, Any], AfterValidator(_has_no_gap)] = Field(
        description="The API's `Batch` resource, with every value passed as text."
    )
    endpoint: str | None = Field(
        default=None, description="The API's address; if unset, `REGION-dataproc.googleapis.com`."
    )
    request_timeout: Duration = Field(
        default=timedelta(minutes=1), gt=timedelta(0), description="How long each request may take."
    )

    @model_validator(mode="after")
    def _credentials_fit(self) -> Self:
        if self.credentials is Credentials.ANONYMOUS:
            if not self.endpoint or "://" in self.staging:
                raise Mistake("`anonymous` is for an emulator: give its `endpoint`, and a folder as `staging`.")
        elif not re.match(r"gs://[^/]", self.staging):
            raise Mistake("The batch must be able to reach this. Write it like gs://bucket/folder.", "staging")
        elif (self.endpoint or "").lower().startswith("http://"):
            raise Mistake("Credentials are not sent over plain HTTP. Use https://.", "endpoint")
        if placeholders_in(self.staging):
            raise Mistake("All targets share the staging location, so it takes no placeholder.", "staging")
        return self


class Job(Section):
    """An outside program that makes a dataset. It needs `command` or `dataproc`."""

    command: tuple[str, ...] = Field(
        default=(), description="The program and its arguments, which no shell interprets."
    )
    dataproc: Dataproc | None = Field(default=None, description="A Dataproc Serverless batch.")
    targets: Annotated[tuple[Target, ...], BeforeValidator(one_or_many)] = Field(
        default=({"name": "default"},),
        description="Where it may run, in order: each a name, or a mapping with `name` and any values of yours.",
    )
    errors: ErrorRules = Field(default_factory=ErrorRules, description="Your own rules for classifying its errors.")
    retry: JobRetry = Field(default_factory=JobRetry, description="How it is tried again on each target.")
    poll: Duration | None = Field(
        default=None,
        gt=timedelta(0),
        description="How often a running job is polled; if unset, 0.2s for a command and 10s for Dataproc.",
    )

    @property
    def template(self) -> dict[str, Any]:
        """The settings that may hold placeholders."""
        return (
            self.dataproc.model_dump(mode="json", exclude_none=True)
            if self.dataproc
            else {"command": list(self.command)}
        )

    def check_placeholders(self, declared: Collection[str]) -> None:
        """`declared` are the names that the dataset adds, for its inputs and parameters."""
        shared = set.intersection(*map(set, self.targets))
        known = [*_ALWAYS_KNOWN, *_KNOWN_WITH_PARTITIONS, *declared, *(f"target.{name}" for name in shared)]
        for name in placeholders_in(self.template):
            if name not in known:
                advice = "Give it for every target." if name.startswith("target.") else suggestion(name, known)
                message = f"{{{name}}} is not a placeholder. {advice} For the text itself, double the braces."
                raise Mistake(message, "job", "dataproc" if self.dataproc else "command")

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if bool(self.command) == bool(self.dataproc):
            raise Mistake("A job needs exactly one of `command` and `dataproc`.")
        names = [target["name"] for target in self.targets]
        if not names or len(set(names)) < len(names):
            raise Mistake("Give at least one target, each with a name of its own.", "targets")
        uses_target = any(name.partition(".")[0] == "target" for name in placeholders_in(self.template))
        if self.dataproc and len(names) > 1 and not uses_target:
            raise Mistake('Every target would get the same batch. Put "{target}" where they differ.', "dataproc")
        return self
