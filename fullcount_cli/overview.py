"""`status` for people: a line for each asset, then what needs attention."""

from collections import Counter
from itertools import groupby

from fullcount.edges.branches import OUTCOMES, outcome_counts
from fullcount.freshness.lateness import Lateness
from fullcount.freshness.marks import freshness_of
from fullcount.ledger.coverage import last_loaded_at
from fullcount.ledger.heartbeats import DAEMON, heartbeat_of
from fullcount.monitoring.alerts.condition import Condition, Trouble
from fullcount.monitoring.alerts.journal import open_alerts
from fullcount.monitoring.alerts.outbox import undelivered
from fullcount.monitoring.alerts.survey import observe
from fullcount.monitoring.status import DAY_OFF, Standing, State
from fullcount.monitoring.watchdog.scheduler import scheduler_conditions
from fullcount.site import Site
from fullcount.sources.strangers import why_unseen
from fullcount.wording import label, listed
from fullcount_cli.output import print_table, say
from fullcount_cli.troubles import describe_troubles

_MOST_GAPS = 3
_TOLD_ABOVE = (Trouble.HELD, Trouble.FAILED, Trouble.WAITING)


def print_overview(
    lateness: Lateness, names: list[str], found: list[Standing], conditions: list[Condition], in_full: bool
) -> None:
    timeline = lateness.schedule.timeline
    site = timeline.site
    by_asset = {name: list(group) for name, group in groupby(found, lambda standing: standing.asset)}
    rows = [_summary(name, by_asset.get(name, [])) for name in names]
    print_table(("asset", *State, "rows", "newest"), rows, right=range(1, 6))
    troubles = describe_troubles(site, names, None) if in_full else describe_troubles(site, names)
    for line in troubles:
        say(f"\n{line}")
    notes = [note for name in names for note in _notes(site, name, by_asset.get(name, []), in_full)]
    notes += [sentence for name in names for sentence in timeline.left_out(name)]
    if notes:
        say("\n" + "\n".join(notes))
    if alerts := _alerts(site, lateness, names, conditions):
        say("\n" + "\n".join(alerts))


def conditions_on(site: Site, lateness: Lateness, names: list[str]) -> list[Condition]:
    """They are worked out here and now, so they show with no channel and no watchdog."""
    conditions = [
        *scheduler_conditions(site.project, heartbeat_of(site.ledger, DAEMON), lateness.now.timestamp()),
        *(alert.condition for alert in open_alerts(site.ledger) if alert.condition.kind is Trouble.STORE),
        *observe(site, lateness),
    ]
    return [condition for condition in conditions if not condition.asset or condition.asset in names]


def _alerts(site: Site, lateness: Lateness, names: list[str], conditions: list[Condition]) -> list[str]:
    lines = [condition.headline if condition.kind in _TOLD_ABOVE else condition.in_words for condition in conditions]
    alerted = {condition.asset for condition in conditions if condition.kind is Trouble.LATE}
    others = freshness_of(lateness, [name for name in names if name in lateness.watched - alerted])
    if inherited := [item.asset for item in others if item.is_late]:
        lines.append(f"Late through their inputs: {listed(inherited, 20)}. The table `_freshness` says since when.")
    return [*lines, *undelivered(site.project, site.ledger)]


def _summary(name: str, standings: list[Standing]) -> list[str]:
    counts = Counter(standing.state for standing in standings)
    served = [standing for standing in standings if standing.rows is not None]
    figures = [*(counts[state] for state in State), sum(standing.rows or 0 for standing in served)]
    return [name, *(f"{figure:,}" for figure in figures), served[-1].partition if served else ""]


def _notes(site: Site, name: str, standings: list[Standing], in_full: bool) -> list[str]:
    branch = site.project.assets[name].spec.when
    standings = [standing for standing in standings if DAY_OFF not in standing.reasons]
    # What a branch has ruled out is counted below, and is no gap to look into.
    runs = groupby(standings, lambda s: s.state is State.MISSING and (in_full or not branch or not s.is_absent))
    gaps = [list(group) for is_gap, group in runs if is_gap]
    notes = []
    for first, *others in gaps if in_full else gaps[-_MOST_GAPS:]:
        where = label(name, first.partition) + (f" to {others[-1].partition}" if others else "")
        notes.append(f"{where} missing: {' '.join(first.reasons)}")
    if len(notes) < len(gaps):
        notes.append(f"{name} has {len(gaps) - len(notes):,} earlier gaps. See `fullcount status {name}`.")
    is_feed = site.project.assets[name].kind.is_delivered
    if is_feed and (unseen := why_unseen(site.project, name, last_loaded_at(site.ledger, name))):
        notes.append(f"{name}: {unseen}")
    if behind := [standing.partition for standing in standings if standing.is_behind]:
        notes.append(f"Behind its inputs: {label(name, listed(behind, 3))}. The table `_behind` says which.")
    if branch:
        counts = outcome_counts(site, name)
        outcomes = ", ".join(f"{counts[outcome]:,} {outcome}" for outcome in OUTCOMES.values())
        notes.append(f"{name} branches on `{branch.condition}`: {outcomes}.")
    return notes
