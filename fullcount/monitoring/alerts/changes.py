"""What has changed since the alerts were last recorded, and who must hear of it. No I/O and no clock."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

from fullcount.digests import digest_of
from fullcount.monitoring.alerts.condition import Alert, Condition, Trouble, owners_of
from fullcount.project.graph import Project
from fullcount.project.monitoring import Channel


@dataclass
class Changes:
    alerts: list[Alert] = field(default_factory=list)  # to be recorded
    raised: dict[str, list[Alert]] = field(default_factory=dict)  # by channel
    resolved: dict[str, list[Alert]] = field(default_factory=dict)


def changes_between(
    project: Project,
    recorded: Iterable[Alert],
    seen: Iterable[Condition],
    kinds: Collection[Trouble],
    now: float,
    unusable: Collection[str],
) -> Changes:
    """`kinds` are those that were looked for. An alert of another kind is left as it is."""
    changes = Changes()
    before = {alert.condition.key: alert for alert in recorded if alert.condition.kind in kinds}
    for condition in seen:
        old = before.pop(condition.key, None)
        alert = old or Alert(digest_of([project.settings.name, condition.key, now])[:10], condition, now)
        items = set(condition.items)
        # What is mended is forgotten, so that it is news if it goes wrong again.
        told = {channel: [item for item in known if item in items] for channel, known in alert.told.items()}
        behind = [c.id for c in channels_for(project, condition, unusable) if not items <= set(told.get(c.id, ()))]
        alert = replace(alert, condition=condition, told=told)
        if behind and not _is_still_growing(project, condition, now):
            alert = replace(alert, told=told | {channel: list(condition.items) for channel in behind})
            for channel in dict.fromkeys(behind):
                changes.raised.setdefault(channel, []).append(alert)
        if alert != old:
            changes.alerts.append(alert)
    for alert in before.values():
        changes.alerts.append(replace(alert, resolved_at=now))
        for channel in alert.told:
            changes.resolved.setdefault(channel, []).append(alert)
    return changes


def channels_for(project: Project, condition: Condition, unusable: Collection[str]) -> list[Channel]:
    """An alert that no usable channel claims goes to all that take its severity, so bad routing loses nothing."""
    owners, every = set(owners_of(project, condition)), project.settings.alerts
    willing = [channel for channel in every if condition.severity.rank >= channel.severity.rank]
    if condition.kind is Trouble.CHANNEL:
        usable = [channel for channel in every if channel.id not in unusable]
        return [channel for channel in usable if channel in willing] or usable
    claiming = [channel for channel in willing if not channel.owners or owners & set(channel.owners)]
    return claiming if any(channel.id not in unusable for channel in claiming) else willing


def _is_still_growing(project: Project, condition: Condition, now: float) -> bool:
    """A backfill gets one message, at its end. One that hangs gets it `slow_after` after its last addition."""
    patience = project.settings.watchdog.slow_after.total_seconds()
    return condition.grew_at is not None and now - condition.grew_at < patience
