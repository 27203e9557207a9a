"""Channels, through Apprise. A URL never leaves this module: errors name a channel by its place in the list."""

import logging
from contextlib import suppress
from typing import Any

from fullcount.digests import digest_of
from fullcount.effects.model import Values
from fullcount.errors import FullcountError, UsageError
from fullcount.project.base import expand_variables
from fullcount.project.graph import Project
from fullcount.project.loader import refusal
from fullcount.project.monitoring import Channel

_SECONDS_TO_SEND, _SECONDS_A_RECIPIENT = 30, 6


def name_of(project: Project, channel: Channel) -> str:
    return f"channel {project.settings.alerts.index(channel) + 1}"


def faults_of(project: Project) -> dict[Channel, str]:
    """Say why each channel that this process cannot use is so. Apprise itself would ignore it."""
    # Importing Apprise is slow, so URLs that passed before pass unseen.
    record, known = project.state_folder / "channels.checked", set()
    with suppress(OSError):
        known = set(record.read_text().split())
    faults, passed = {}, set()
    for channel in project.settings.alerts:
        try:
            if (mark := digest_of(_url(project, channel))[:8]) not in known:
                _service(project, channel)
            passed.add(mark)
        except UsageError as error:
            faults[channel] = str(error)
    if not passed <= known:
        with suppress(OSError):
            record.write_text(" ".join(passed))
    return faults


def usable_channels(project: Project) -> list[Channel]:
    faults = faults_of(project)
    return [channel for channel in project.settings.alerts if channel not in faults]


def unusable_ids(project: Project) -> set[str]:
    return {channel.id for channel in faults_of(project)}


def check_channels(project: Project) -> None:
    """Refuse a project that has channels, but none that can be used."""
    if project.settings.alerts and not usable_channels(project):
        raise UsageError("\n".join(faults_of(project).values()))


def seconds_to_send(project: Project, channel: Channel, message: Values) -> float:
    """Return the longest that `send` takes."""
    service = _service(project, channel)
    return _timeout(service) * len(_pieces(service, message))


def send(project: Project, channel: Channel, message: Values) -> None:
    for piece in _pieces(_service(project, channel), message):
        service = _service(project, channel)
        try:
            is_taken = _notify(service, piece)
        except Exception as error:  # its text, which would go into the ledger, may hold the URL
            raise FullcountError(f"Apprise raised {type(error).__name__}.") from None
        if not is_taken:
            raise FullcountError(f"Alert {name_of(project, channel)} cannot be reached, or has refused the message.")


def _notify(service: Any, message: Values) -> bool:
    import apprise

    from fullcount.monitoring.alerts.fitting import Fitted, fitted

    if _keeps_incidents(service):
        _as_incident(service, message)
    if service.overflow_mode == apprise.OverflowMode.UPSTREAM:
        # Should it still be too long, the service would refuse it at each retry.
        service.overflow_mode = apprise.OverflowMode.TRUNCATE
        title, body, format_ = fitted(service, message)
    else:  # the URL has chosen
        title, body, format_ = Fitted(message["title"], message["body"], "text")
    sender = apprise.Apprise(service)
    return bool(sender.notify(body, title, message["type"], body_format=format_, timeout=_timeout(service)))


def _timeout(service: Any) -> float:
    """Apprise pauses between recipients, and after a timeout all of them would get the message again."""
    return _SECONDS_TO_SEND + _SECONDS_A_RECIPIENT * (len(service) - 1)


def _keeps_incidents(service: Any) -> bool:
    return bool(service.secure_protocol == "pagerduty")


def _pieces(service: Any, message: Values) -> list[Values]:
    return (_keeps_incidents(service) and message.get("each")) or [message]


def _as_incident(service: Any, message: Values) -> None:
    """Events with one key are one incident, so a repeat opens none. `map` makes a success resolve it."""
    service.action, service.dedup = "map", message.get("key")
    service.severity = service.severity or message.get("severity")
    service.details["alert"] = message["body"]
    if (link := message["body"].rpartition("\n")[2]).startswith(("http://", "https://")):
        service.click = service.click or link


def _url(project: Project, channel: Channel) -> str:
    try:
        return expand_variables(channel.url)
    except UsageError as error:
        raise _refusal(project, channel, str(error)) from None


def _service(project: Project, channel: Channel) -> Any:
    import apprise

    # Apprise masks a URL in its log by guesswork.
    log = logging.getLogger("apprise")
    log.propagate, log.handlers = False, [logging.NullHandler()]
    if not (service := apprise.Apprise.instantiate(_url(project, channel))):
        advice = "Check its scheme and its parts against Apprise's page for the service. A webhook is json://HOST/PATH."
        raise _refusal(project, channel, f"Apprise cannot use the URL of {name_of(project, channel)}. {advice}")
    return service


def _refusal(project: Project, channel: Channel, message: str) -> UsageError:
    try:
        return refusal(project, ("alerts", project.settings.alerts.index(channel)), message)
    except (UsageError, OSError):  # the file is broken too, and has no line to name
        return UsageError(message)
