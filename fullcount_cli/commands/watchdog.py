from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from fullcount_cli.output import OPERATE, TROUBLE, Json, complain, print_json, say

if TYPE_CHECKING:
    from fullcount.project.graph import Project

PANEL = OPERATE


def command(
    once: Annotated[bool, typer.Option("--once", help="Make one pass, and exit with 1 if anything is wrong.")] = False,
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="The status page's port. Default: 3100.")] = None,
    host: Annotated[str | None, typer.Option(help="The address to serve on. The page has no login.")] = None,
    as_json: Json = False,
) -> None:
    """Watch the scheduler, the deadlines and the store from outside, send alerts, and serve the status page."""
    from fullcount.errors import UsageError
    from fullcount.monitoring.alerts.last_good import last_good
    from fullcount.project.loader import load_project, root_of

    refusal: Exception | None = None
    try:
        project = load_project()
    except (UsageError, OSError) as error:
        if not (earlier := last_good(root_of(None))):
            raise
        project, refusal = earlier, error
    if once or as_json:
        is_well = _look_once(project, as_json)
        if refusal:
            raise refusal
        raise typer.Exit(0 if is_well else TROUBLE)
    from fullcount.monitoring.watchdog.loop import keep_watch

    settings = project.settings.watchdog
    with suppress(KeyboardInterrupt):
        keep_watch(project, host or settings.host, port or settings.port, complain)


def _look_once(project: "Project", as_json: bool) -> bool:
    from fullcount.monitoring.watchdog.passes import Watch
    from fullcount.monitoring.watchdog.switch import Switch, check_switch

    verdict = Watch(project).look_again(afresh=True)
    if as_json:
        print_json(verdict.as_json())
    else:
        say(", ".join(f"{aspect}: {health}" for aspect, health in verdict.aspects.items()))
        for condition in verdict.conditions:
            say(f"\n{condition.in_words}")
    failures = [*verdict.undelivered, *filter(None, [Switch().ping(project, verdict.can_alert)])]
    for failure in failures:
        complain(failure)
    check_switch(project)
    return verdict.is_well and not failures
