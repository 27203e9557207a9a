from typing import TYPE_CHECKING, Annotated

import typer

from fullcount_cli.output import LOOK, Json, print_json, print_table, say

if TYPE_CHECKING:
    from asset_checks.backtest.report import Backtest
    from fullcount.site import Site

PANEL = LOOK
_MOST_SHOWN = 10
_ENOUGH_HISTORY = 28  # partitions


def command(
    feed: Annotated[str, typer.Argument(metavar="FEED", help="Or a dataset that has `history`.")],
    last: Annotated[int, typer.Option(min=1, metavar="N", help="How many of the newest partitions to try.")] = 14,
    as_json: Json = False,
) -> None:
    """Replay a feed's history with losses injected, and say how small a loss would be held. No data is changed."""
    from dataclasses import asdict

    from asset_checks.backtest.replay import backtest
    from fullcount.errors import UsageError
    from fullcount.partitions.timeline import Timeline
    from fullcount.site import open_site
    from orchestration_assets.kinds import kind_of

    with open_site() as site:
        asset = site.project.asset(feed)
        declared, span = kind_of(asset).history(asset), Timeline(site).span(feed)
        if not declared:
            raise UsageError(f"{feed} is not compared with its past. Feeds are, and datasets with `history: true`.")
        if not span:
            raise UsageError(f"{feed} has no partitions, so it has no history to replay. Give it `every`.")
        found = backtest(site, feed, declared, span.calendar, set(span.keys), last)
        if as_json:
            print_json(asdict(found))
        else:
            _tell(found)
        _show_elsewhere(site, found)


def _tell(found: "Backtest") -> None:
    from asset_checks.backtest.report import as_percent
    from fullcount.wording import counted, some_partitions

    say(f"The smallest loss that would be held, tried on {some_partitions(found.asset, found.tried)}:\n")
    rows = [(loss.shape, as_percent(loss.on_half), as_percent(loss.on_nine_in_ten)) for loss in found.smallest_losses]
    print_table(("Loss", "In half of them", "In nine of ten"), rows, right=(1, 2))
    if found.replayed - len(found.tried) < _ENOUGH_HISTORY:
        say("\nThese partitions had little history before them. Smaller losses are caught as it grows.")
    held = found.would_be_held
    say(f"\nOf {counted(found.replayed, 'real partition')}, {len(held) or 'none'} would be held{':' if held else '.'}")
    for one in held[-_MOST_SHOWN:]:
        say(f"{one.partition} (now {one.state}): {' '.join(one.reasons)}")
    if held[:-_MOST_SHOWN]:
        say(f"These are the last {_MOST_SHOWN}. `--json` lists all.")


def _show_elsewhere(site: "Site", found: "Backtest") -> None:
    """The status page and later checks read the ledger. Dagster's page of the asset is told at once."""
    from asset_checks.dagster_results import backtest_observation
    from fullcount.ledger.backtests import Backtested, record_backtest
    from orchestration_assets.runtime.home import open_instance

    outcome = Backtested(found.summary, found.tried[-1])
    record_backtest(site.ledger, found.asset, outcome)
    with open_instance(site.project) as instance:
        instance.report_runless_asset_event(backtest_observation(found.asset, outcome))
