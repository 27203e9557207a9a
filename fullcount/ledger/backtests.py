"""The outcome of each asset's last backtest. It is kept with the decisions, as gate results are."""

from typing import NamedTuple

from fullcount.ledger.database import Ledger
from fullcount.ledger.decisions import Decision, decide, decisions_on

BACKTEST = "backtest"


class Backtested(NamedTuple):
    summary: str  # the smallest loss of each shape that is held, in words
    until: str  # the last partition that was replayed


def record_backtest(ledger: Ledger, asset: str, outcome: Backtested) -> None:
    decide(ledger, Decision(BACKTEST, asset, subject=outcome.until, reason=outcome.summary))


def last_backtest(ledger: Ledger, asset: str) -> Backtested | None:
    made = decisions_on(ledger, asset, [BACKTEST])
    return Backtested(made[-1].reason, made[-1].subject) if made else None
