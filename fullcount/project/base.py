"""What every section of the project file is made of."""

import json
import os
import re
from datetime import UTC, timedelta
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, model_validator

from fullcount.errors import UsageError, suggestion
from fullcount.periods import interval_of

Location = tuple[str | int, ...]

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_MOST_DAYS = 100_000
_AMOUNT = re.compile(r"\s*(\d+(?:\.\d+)?)\s*(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ours?)?|d(?:ays?)?|w(?:eeks?)?)")


class Mistake(ValueError):
    """A wrong setting. `at` leads from the section that was validated to the line to blame."""

    def __init__(self, message: str, *at: str | int) -> None:
        super().__init__(message)
        self.at: Location = at


class Unquoted(str):
    """A YAML scalar written without quotes. It stays text unless its setting wants another type."""


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, protected_namespaces=())

    @model_validator(mode="before")
    @classmethod
    def _only_known_settings(cls, value: Any) -> Any:
        value = cls.from_shorthand(value)
        if isinstance(value, dict):
            known = {field.alias or name for name, field in cls.model_fields.items()}
            for key in value:
                if key not in known:
                    raise Mistake(f"`{key}` is not a setting here. {suggestion(str(key), known)}", key)
        return value

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        """Turn a short spelling of the section into its mapping."""
        return value

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


def parse_duration(value: Any) -> timedelta:
    if isinstance(value, timedelta):
        return value
    text = str(value).strip().lower()
    if text != "0" and (not text or _AMOUNT.sub("", text)):
        raise ValueError(f"`{value}` is not a length of time. Write it like 30s, 15m, 7h or 2d.")
    seconds = sum(float(amount) * _UNITS[unit[0]] for amount, unit in _AMOUNT.findall(text))
    if seconds > _MOST_DAYS * _UNITS["d"]:
        raise ValueError(f"`{value}` is too long. A length of time may be at most {_MOST_DAYS}d.")
    return timedelta(seconds=seconds)


def expand_variables(text: str) -> str:
    """Replace each ${NAME} from the environment. The error never shows the text, which may be a secret."""

    def look_up(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise UsageError(f"The project file uses ${{{match[1]}}}, which is not set in the environment.")
        return os.environ[match[1]]

    return re.sub(r"\$\{(\w+)\}", look_up, text)


def _ratio(value: Any) -> float:
    text = str(value).strip()
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        raise ValueError(f"`{value}` is not a share. Write it like 0.02 or 2%.") from None


def _share(value: Any) -> float:
    if not 0 <= (share := _ratio(value)) <= 1:
        raise ValueError(f"`{value}` is not a share. Write it like 0.02 or 2%.")
    return share


def _name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", text):
        raise ValueError(f"`{text}` cannot be a name. Use letters, digits and _, and start with a letter.")
    return text


def _key(text: str) -> str:
    try:
        interval_of(text, ZoneInfo(str(UTC)))
    except UsageError as error:
        raise ValueError(str(error)) from None
    return text


def _zone(text: str) -> str:
    try:
        return ZoneInfo(text).key
    except (KeyError, ValueError, OSError):
        names = {name.lower(): name for name in available_timezones()}
        close = [name for lower, name in sorted(names.items()) if lower.endswith(text.lower().split("/")[-1])]
        raise ValueError(
            f"`{text}` is not a time zone. Write it like {close[0] if close else 'Europe/London'}."
        ) from None


def _reference(text: str) -> str:
    if not re.fullmatch(r".+\.py:\w+", text):
        raise ValueError(f"`{text}` must name a file and something in it, like steps.py:daily_totals.")
    return text


def _typed(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_typed(item) for item in value]
    if isinstance(value, Unquoted):
        try:
            return json.loads(value.lower())
        except ValueError:
            return str(value)
    return value


def one_or_many(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Duration = Annotated[timedelta, BeforeValidator(parse_duration)]
Share = Annotated[float, BeforeValidator(_share)]
Ratio = Annotated[float, BeforeValidator(_ratio)]
Name = Annotated[str, AfterValidator(_name)]
Key = Annotated[str, AfterValidator(_key)]
Zone = Annotated[str, AfterValidator(_zone)]
Reference = Annotated[str, AfterValidator(_reference)]
Texts = Annotated[tuple[str, ...], BeforeValidator(one_or_many)]
Parameters = Annotated[dict[Name, Any], BeforeValidator(_typed)]
