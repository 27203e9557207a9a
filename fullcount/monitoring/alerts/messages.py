"""The text of a message. All that one look finds for one channel goes into one.

It also holds `shorter` wordings for services with little room, and `each` alert by itself for those with incidents.
"""

from collections.abc import Callable, Sequence

from fullcount.effects.model import Values
from fullcount.freshness.phrases import local_time
from fullcount.monitoring.alerts.condition import Alert, affected_by, owners_of
from fullcount.project.graph import Project
from fullcount.project.monitoring import Severity

_MOST_IN_FULL = 10


def alarm(project: Project, alerts: Sequence[Alert], link: str) -> Values:
    return _with_each(_alarm, project, alerts, link)


def all_clear(project: Project, alerts: Sequence[Alert], link: str) -> Values:
    return _with_each(_all_clear, project, alerts, link)


def _with_each(wording: Callable[..., Values], project: Project, alerts: Sequence[Alert], link: str) -> Values:
    links = link if len(alerts) == 1 else link.rpartition("\n")[2]  # those before it are of single assets
    each = [
        wording(project, [alert], links) | {"key": f"fullcount-{alert.id}", "severity": alert.condition.severity}
        for alert in alerts
    ]
    return wording(project, alerts, link) | {"each": each}


def _alarm(project: Project, alerts: Sequence[Alert], link: str) -> Values:
    first, *others = ordered = sorted(alerts, key=lambda alert: -alert.condition.severity.rank)
    parts = [
        *(_in_full(project, alert, has_heading=bool(others)) for alert in ordered[:_MOST_IN_FULL]),
        "\n".join(f"{alert.condition.title} (alert {alert.id})" for alert in ordered[_MOST_IN_FULL:]),
    ]
    kind = "warning" if first.condition.severity is Severity.WARNING else "failure"
    brief = "\n\n".join(_in_brief(alert, has_heading=bool(others)) for alert in ordered)
    outline = "\n".join(alert.condition.title for alert in ordered) if others else "".join(first.condition.lines[:1])
    return _message(project, first.condition.title, ordered, parts, link, kind) | {"shorter": [brief, outline]}


def _all_clear(project: Project, alerts: Sequence[Alert], link: str) -> Values:
    lines = (
        f"{alert.condition.recovery}. It was: {alert.condition.title}, "
        f"from {local_time(alert.opened_at, project.zone)} (alert {alert.id})."
        for alert in alerts
    )
    message = _message(
        project, f"recovered: {alerts[0].condition.recovery}", alerts, ["\n".join(lines)], link, "success"
    )
    return message | {"shorter": ["\n".join(alert.condition.recovery for alert in alerts[1:])]}


def _in_brief(alert: Alert, has_heading: bool) -> str:
    condition = alert.condition
    return "\n".join(
        [*([condition.title] if has_heading else []), *condition.lines[:1], f"What to do: {condition.action}"]
    )


def _in_full(project: Project, alert: Alert, has_heading: bool) -> str:
    condition = alert.condition
    owners = ", ".join(owners_of(project, condition))
    lines = [
        condition.title if has_heading else "",
        *condition.lines,
        f"Affects: {affected_by(project, condition)}." + (f" For: {owners}." if owners else ""),
        f"What to do: {condition.action}",
        f"Alert {alert.id}, {condition.severity}. Runbook: {condition.kind}.",
    ]
    return "\n".join(filter(None, lines))


def _message(project: Project, title: str, alerts: Sequence[Alert], parts: list[str], link: str, kind: str) -> Values:
    more = f", and {len(alerts) - 1:,} more" if len(alerts) > 1 else ""
    return {
        "title": f"[{project.settings.name}] {title}{more}",
        "body": "\n\n".join(filter(None, [*parts, link])),
        "type": kind,
        "alerts": [f"{alert.id}.{alert.revision}" for alert in alerts],  # so that equal words are another message
    }
