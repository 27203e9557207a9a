"""Lateness as readers see it. Each mark holds a time, so it comes into force with no process of ours running."""

import html
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from fullcount.freshness.lateness import Lateness
from fullcount.freshness.phrases import overdue_since, readers_have
from fullcount.freshness.schedule import Debt
from fullcount.ledger.coverage import newest_served
from fullcount.partitions.windows import NEVER
from fullcount.project.deadlines import WhenLate
from fullcount.wording import listed

_BODY = (
    'style="position: sticky; top: 0; padding: .8rem 1.25rem; background: #b45309; color: #fff; text-align: center;'
    ' overflow-wrap: anywhere"><strong>This report is out of date.</strong>'
)
# Under a banner for lateness, the other is only one more sentence.
_AS_SECOND = (
    "<style>#stale-banner:not([hidden]) ~ #behind-banner { position: static !important; padding-top: 0 !important; }"
    " #stale-banner:not([hidden]) ~ #behind-banner strong { display: none; }</style>"
)
_BANNER = (
    '<div id="stale-banner" role="alert" data-due="{due}"{hidden} {body} {text} This page was made without it.</div>\n'
    "<script>(function check(banner) {{ if (Date.now() >= banner.dataset.due) banner.hidden = false;"
    ' else setTimeout(check, 1000, banner); }})(document.getElementById("stale-banner"));</script>\n'
)


@dataclass(frozen=True)
class Freshness:
    asset: str
    newest: str | None  # the last partition that readers get
    awaited: Debt | None  # the earliest that has not reached them
    is_late: bool


def freshness_of(lateness: Lateness, names: Iterable[str]) -> list[Freshness]:
    project, wanted, found = lateness.schedule.site.project, list(names), {}
    for name in project.with_upstream(wanted):  # in order, so that a long chain needs no deep recursion
        first = next(iter(lateness.debts(name)), None)
        served = newest_served(lateness.schedule.site.ledger, name)
        found[name] = Freshness(name, served and served[0], first, bool(first and first.due <= lateness.now))
    return [found[name] for name in wanted]


def stale_notes(lateness: Lateness, names: Iterable[str]) -> list[str]:
    zone = lateness.schedule.site.project.zone
    return [
        f"{item.asset} is late: {overdue_since([item.awaited], zone)} {readers_have(item.newest)}"
        for item in freshness_of(lateness, [name for name in names if name in lateness.watched])
        if item.awaited and item.is_late
    ]


def banner_of(lateness: Lateness, report: str, partition: str, is_newest: bool) -> str:
    """Return the HTML of a page's banner, or nothing if it will never need one."""
    if report not in lateness.watched:
        return ""
    if partition:
        # An older page is a record of its own period. Only the newest is out of date when the next is late.
        period = lateness.schedule.calendar(report).period_of(partition)
        debts = lateness.debts(report, range(period, NEVER if is_newest else period + 1))
    else:
        debts = lateness.debts(report)
    debt = next((debt for debt in debts if debt.action is not WhenLate.LAST_GOOD), None)
    return _banner(debt, debt.due <= lateness.now, lateness.schedule.site.project.zone) if debt else ""


def behind_banner(changed: Sequence[str]) -> str:
    text = html.escape(f"It was built before the last change to {listed(changed, 3)}.")
    return f'<div id="behind-banner" role="alert" {_BODY} {text}</div>{_AS_SECOND}\n'


def with_banner(page: str, banner: str) -> str:
    """A page is stored without one, or each new deadline would change its identity."""
    return page.replace("<body>\n", f"<body>\n{banner}", 1)


def _banner(debt: Debt, is_late: bool, zone: ZoneInfo) -> str:
    text = html.escape(overdue_since([debt], zone))
    return _BANNER.format(
        body=_BODY, due=int(debt.due.timestamp() * 1000), hidden="" if is_late else " hidden", text=text
    )
