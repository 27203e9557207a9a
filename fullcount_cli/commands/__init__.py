"""One file for each subcommand, named after it. Each has a function `command`, or a Typer `app`.

All are imported for `--help`, so each imports what is slow inside its function.
"""
