from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from fullcount_cli.output import LOOK, say

PANEL = LOOK


class Format(StrEnum):
    MERMAID = "mermaid"
    SVG = "svg"
    HTML = "html"


_BY_SUFFIX = {".mmd": Format.MERMAID, ".svg": Format.SVG, ".html": Format.HTML}


def command(
    assets: Annotated[
        list[str] | None,
        typer.Argument(metavar="[ASSET]...", help="Default: all. NAME+ adds its downstream, and +NAME its upstream."),
    ] = None,
    form: Annotated[Format | None, typer.Option("--format", help="Default: by the file's name, or mermaid.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write here.")] = None,
) -> None:
    """Draw the assets with their data, control and branch edges, and their effects on outside systems."""
    from fullcount.errors import UsageError
    from fullcount.project.loader import load_project
    from orchestration_assets.drawing.mermaid import as_mermaid
    from orchestration_assets.drawing.picture import as_html, as_svg
    from orchestration_assets.drawing.typed_graph import typed_graph

    if not (form := form or (_BY_SUFFIX.get(output.suffix.lower()) if output else Format.MERMAID)):
        raise UsageError(f"End the file's name with one of {', '.join(_BY_SUFFIX)}, or give --format.")
    project = load_project()
    draw = {Format.MERMAID: as_mermaid, Format.SVG: as_svg, Format.HTML: as_html}[form]
    text = draw(typed_graph(project, project.select(assets or [])))
    if output:
        output.write_text(text, encoding="utf-8")
    say(f"Wrote {output}." if output else text.rstrip())
