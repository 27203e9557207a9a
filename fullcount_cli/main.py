"""The entry point: finds the subcommands, and turns errors into a message and an exit status."""

import gc
import importlib
import io
import os
import pkgutil
import signal
import sys
from typing import Annotated

import typer

from fullcount import __version__
from fullcount.errors import FullcountError, UsageError
from fullcount_cli import commands
from fullcount_cli.output import PANELS, TROUBLE, WRONG_CALL, complain


def make_app(wanted: str | None = None) -> typer.Typer:
    """Load only the wanted subcommand, if there is such a one."""
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode="markdown",
    )
    app.callback()(_options)
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    modules = {
        name: importlib.import_module(f"{commands.__name__}.{name}")
        for name in ([wanted] if wanted in names else names)
    }
    for name, module in sorted(modules.items(), key=lambda item: PANELS.index(item[1].PANEL)):
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name, rich_help_panel=module.PANEL)
        else:
            app.command(name, rich_help_panel=module.PANEL)(module.command)
    return app


def console() -> None:
    """The process's entry. Imports make many objects that all stay, so collecting among them is wasted."""
    gc.set_threshold(500_000, 20, 20)
    # A background job starts with SIGINT ignored, and Dagster would then have SIGTERM ignored too.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # the terminal's encoding may lack a file's letters
    try:
        main(sys.argv[1:])
    finally:
        gc.freeze()  # or the interpreter collects once more on its way out


def main(arguments: list[str]) -> None:
    try:
        make_app(next(iter(arguments), None))(arguments, prog_name="fullcount")
    except FullcountError as error:
        complain(str(error))
        sys.exit(WRONG_CALL if isinstance(error, UsageError) else TROUBLE)
    except OSError as error:
        complain(f"{error.filename or 'The disk'}: {error.strerror or error}. Nothing that was published is lost.")
        sys.exit(TROUBLE)
    except Exception as error:
        # SQLAlchemy's errors, without importing it for the commands that never need it.
        if not (cause := getattr(error, "orig", None)) or os.environ.get("FULLCOUNT_TRACEBACK"):
            raise
        complain(f"A database cannot be used: {cause}. Nothing that was published is lost.")
        sys.exit(TROUBLE)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(__version__)
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Pipelines that prove every row arrived. Commands use the project in this folder, or at FULLCOUNT_PROJECT."""
