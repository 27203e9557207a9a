from typing import Annotated

import typer

from fullcount_cli.output import BUILD, WRONG_CALL, Json, print_json, say

PANEL = BUILD


def command(
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False, as_json: Json = False
) -> None:
    """Lint the project with no run: its columns, queries, functions, waits and branches. Nothing is changed."""
    from dataclasses import asdict

    from fullcount.project.loader import FILE_NAME
    from fullcount.wording import counted
    from orchestration_assets.check import check_project
    from orchestration_assets.lint.findings import Severity

    found = check_project()
    errors, warnings = (sum(f.severity is severity for f in found) for severity in (Severity.ERROR, Severity.WARNING))
    if as_json:
        print_json([asdict(finding) for finding in found])
    else:
        for finding in found:
            place = ", ".join(filter(None, (f"{FILE_NAME} line {finding.line}", finding.setting)))
            say(f"{finding.severity}: {place}: {finding.message}")
        say(f"{counted(errors, 'error')}, {counted(warnings, 'warning')}.")
    if errors or (strict and warnings):
        raise typer.Exit(WRONG_CALL)
