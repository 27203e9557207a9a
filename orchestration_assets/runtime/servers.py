"""Dagster's UI and daemon, as `fullcount dev` and `fullcount serve` start them."""

import re
import sys
from collections.abc import Iterator
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING

from orchestration_assets.runtime import dagster_private

if TYPE_CHECKING:
    from starlette.routing import Route


def amended_scripts() -> Iterator["Route"]:
    """Have a partition's panel show why it is held, also if it has never been published."""
    from starlette.responses import Response
    from starlette.routing import Route

    folder = Path(str(resources.files("dagster_webserver")), "webapp/build", dagster_private.SCRIPTS)
    for file in folder.glob("*.js"):
        text = file.read_text(encoding="utf-8")
        if "ObservationEvent" in text and (amended := re.sub(*dagster_private.PANELS_EVENT, text)) != text:
            yield Route(f"/{dagster_private.SCRIPTS}/{file.name}", Response(amended, media_type="text/javascript"))


if __name__ == "__main__":
    if sys.argv.pop(1) == "daemon":
        dagster_private.run_daemon(seconds_between_looks=1)
    else:
        dagster_private.count_partitions_back_from_their_end()
        dagster_private.run_webserver(list(amended_scripts()))
