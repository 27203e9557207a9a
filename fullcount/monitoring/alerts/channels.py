"""Channels, through Apprise. A URL never leaves this module: errors name a channel by its place in the list."""

import logging
from typing import Any

from fullcount.digests import digest_of
from fullcount.effects.model import Values
from fullcount.errors import FullcountError, UsageError
from fullcount.project.base import expand_variables
from fullcount.project.graph import Project
from fullcount.project.loader import refusal
from fullcount.project.monitoring import Channel

SECONDS_TO_SEND = 30


def name_of(project: Project, channel: Channel) -> str:
    return f"channel {project.settings.alerts.index(channel) + 1}"


def check_channels(project: Project) -> None:
    """Refuse a URL that Apprise would ignore. Importing Apprise is slow, so URLs that passed before pass unseen."""
    if not (channels := project.settings.alerts):
        return
    passed = project.state_folder / "channels.checked"
    mark = digest_of([_url(project, channel) for channel in channels])[:8]
    if not (passed.exists() and passed.read_text() == mark):
        for channel in channels:
            _service(project, channel)
        if passed.parent.is_dir():
            passed.write_text(mark)


def send(project: Project, channel: Channel, message: Values) -> None:
    import apprise

    sender = apprise.Apprise(_service(project, channel))
    # As text, or markup and mentions in a user's file would take effect.
    result = sender.notify(
        message["body"], message["title"], message["type"], body_format="text", timeout=SECONDS_TO_SEND
    )
    if not result:
        raise FullcountError(f"Alert {name_of(project, channel)} cannot be reached, or has refused the message.")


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
    # A service refuses a message that is too long for it, and would do so at each retry.
    if service.overflow_mode == apprise.OverflowMode.UPSTREAM:
        service.overflow_mode = apprise.OverflowMode.SPLIT
    return service


def _refusal(project: Project, channel: Channel, message: str) -> UsageError:
    return refusal(project, ("alerts", project.settings.alerts.index(channel)), message)
