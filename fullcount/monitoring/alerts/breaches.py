"""Conditions of models in production: a monitor's newest partition fails a check."""

from collections.abc import Iterator

from fullcount.monitoring.advice import command_line, decision_command
from fullcount.monitoring.alerts.condition import Condition, Trouble
from fullcount.project.monitoring import Severity
from fullcount.project.release import OnBreach
from fullcount.releases.breaches import Reading, newest_reading
from fullcount.releases.line import Line, line_of, number_of
from fullcount.site import Site
from fullcount.wording import label


def breaches(site: Site) -> Iterator[Condition]:
    for name, policy in site.project.releases.items():
        if not (policy.monitor and (newest := newest_reading(site.ledger, name))):
            continue
        (attempt, reading), line = newest, line_of(site.ledger, name, policy.alias)
        failed = [*reading.breached, *reading.drifted]
        is_left = any(known.version == reading.version and known.digest in line.barred for known in line.served)
        if not failed or (is_left and policy.monitor.on_breach is OnBreach.ALERT):  # then a person knows of it
            continue
        said = [warning.message for warning in attempt.warnings if warning.check in failed]
        outlook, offers_rollback = _outlook(reading, line, is_ours=not site.project.settings.models[name].follows)
        rollback = decision_command("rollback", name, "", f"fails {', '.join(reading.breached)}")
        explain = command_line("explain", attempt.asset, attempt.partition)
        yield Condition(
            kind=Trouble.BREACH,
            asset=attempt.asset,
            severity=Severity.ERROR if reading.breached and not is_left else Severity.WARNING,
            title=f"{name} fails its monitor" if reading.breached else f"the data of {name} has drifted",
            lines=(f"{label(attempt.asset, attempt.partition)}: {' '.join(said)}", *filter(None, [outlook])),
            action=f"To roll back: {rollback}" if offers_rollback else f"Look at its input first: {explain}",
            recovery=f"the monitor of {name} no longer fails",
            items=tuple(f"{reading.version} {check}{' left' * is_left}" for check in failed),
        )


def _outlook(reading: Reading, line: Line, is_ours: bool) -> tuple[str, bool]:
    """Say what a rollback would do, and whether to offer one."""
    if number_of(line.wanted) != reading.version:
        return f"The champion is now version {number_of(line.wanted) or 'none'}.", False
    if not (reading.breached and line.earlier and is_ours):
        return "", False
    if reading.before != line.earlier[-1].version:
        return f"Version {line.earlier[-1].version}, the champion before, was not tried on these rows.", True
    verdict = "passes" if reading.before_passes else "does not pass either"
    return f"Version {reading.before}, the champion before, {verdict} on the same rows.", reading.before_passes
