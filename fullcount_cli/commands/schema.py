from fullcount_cli.output import START, print_json

PANEL = START


def command() -> None:
    """Print a JSON Schema of the project file, for an editor."""
    from fullcount.project.json_schema import json_schema

    print_json(json_schema())
