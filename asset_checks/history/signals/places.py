"""A place on an axis, in words."""

from datetime import timedelta

from asset_checks.history.observation import Observation
from asset_checks.history.sketch import ALPHABET, LETTERS, Scale
from fullcount.wording import quoted


def place(now: Observation, scale: str, value: float) -> str:
    """A time is given as it would be in this partition."""
    value = round(value)
    if scale == Scale.CLOCK:
        return f"{value // 3600:02}:{value // 60 % 60:02}"
    if scale == Scale.TEXT:
        letters = "".join(ALPHABET[value // len(ALPHABET) ** at % len(ALPHABET)] for at in reversed(range(LETTERS)))
        return quoted(letters.strip(" ~") + ("" if letters.endswith(" ") else "…"))
    if scale not in (Scale.TIME, Scale.DATE):
        return f"{value / 1000:,g}" if scale == Scale.FRACTION else str(value)
    start, zone = now.calendar.start(now.period), now.calendar.zone
    try:
        if scale == Scale.DATE:
            return str(start.astimezone(zone).date() + timedelta(seconds=value))
        moment = (start + timedelta(seconds=value)).astimezone(zone)
    except OverflowError:
        return "the end of time" if value > 0 else "the start of time"
    is_plain = moment.date() == start.astimezone(zone).date() and now.rhythm.week > 1
    return f"{moment:%H:%M}" if is_plain else f"{moment:%Y-%m-%d %H:%M}"
