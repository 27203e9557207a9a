import math
from typing import TYPE_CHECKING

import typer

from fullcount_cli.output import OPERATE, TROUBLE, Json, print_json, print_table, say

if TYPE_CHECKING:
    from fullcount.releases.standing import AliasStanding
    from fullcount.site import Site

PANEL = OPERATE
_BUT_HALTED = "No outside system has changed. But something is held or has failed: see `fullcount status`."


def command(as_json: Json = False) -> None:
    """Compare outside systems with the ledger, and settle effects whose outcome is unknown, as the sensors do."""
    from dataclasses import asdict

    from fullcount.ledger.attempts import heads_of
    from fullcount.records import Status
    from fullcount.releases.overall import reconcile
    from fullcount.releases.standing import alias_standings
    from fullcount_cli.alerting import alerting, open_or_alert
    from orchestration_assets.kinds import kind_of

    with open_or_alert("reconcile") as site, alerting(site, "reconcile"):
        polled = (asset for asset in site.project.assets.values() if kind_of(asset).poll(asset.spec))
        compared = [finding for asset in polled for finding in kind_of(asset).compare(site, asset, math.inf).findings]
        findings = reconcile(site) + compared
        is_halted = any(heads_of(site.ledger, name, Status.HELD, Status.FAILED) for name in site.project.assets)
        if standings := alias_standings(site):
            _tell_dagster(site)
    if as_json:
        print_json([asdict(finding) | {"needs_person": finding.needs_person} for finding in findings])
    else:
        if standings:
            print_table(
                ("alias", "ledger", "last seen", "changes can be made", "loads and predicts"), map(_row, standings)
            )
        for line in [f"{finding.kind}: {finding.message}" for finding in findings] or [
            _BUT_HALTED if is_halted else "Nothing needs attention."
        ]:
            say(line)
    if any(finding.needs_person for finding in findings):
        raise typer.Exit(TROUBLE)


def _row(standing: "AliasStanding") -> tuple[str, ...]:
    from fullcount.releases.managed import in_words

    words = {True: "yes", False: "no", None: "unknown"}
    seen = in_words(standing.seen) if standing.seen_at else "never"
    planes = words[standing.control_plane], words[standing.data_plane]
    return f"{standing.model}@{standing.alias}", in_words(standing.recorded), seen, *planes


def _tell_dagster(site: "Site") -> None:
    from asset_checks.registry_results import registry_events
    from orchestration_assets.runtime.home import open_instance

    with open_instance(site.project) as instance:
        for name in site.project.releases:
            for event in registry_events(site, name):
                instance.report_runless_asset_event(event)
