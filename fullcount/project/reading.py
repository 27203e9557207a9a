"""The settings that say how a feed's files are read."""

import codecs

from pydantic import field_validator

from fullcount.project.base import Section, Zone


class Reading(Section):
    encoding: str = "utf-8"
    timezone: Zone | None = None  # of file names and of timestamps without an offset; default: the project's

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            return codecs.lookup(name).name
        except LookupError:
            raise ValueError(f"`{name}` is not an encoding. Try utf-8, windows-1252 or utf-16.") from None
