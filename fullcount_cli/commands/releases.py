from fullcount_cli.deciding import ModelName
from fullcount_cli.output import LOOK, Json, print_json, say

PANEL = LOOK


def command(name: ModelName, as_json: Json = False) -> None:
    """Show a model's record: each candidate with its gates, each decision, and each change in the registry."""
    from dataclasses import asdict
    from datetime import datetime

    from fullcount.releases.history import history_of
    from fullcount.releases.line import number_of
    from fullcount.releases.managed import in_words, managed
    from fullcount.site import open_site

    with open_site() as site:
        model = managed(site, name)
        entries, champion = history_of(site, model), model.line().recorded
    if as_json:
        print_json([asdict(entry) for entry in entries])
        return
    for entry in entries:
        say(f"{datetime.fromtimestamp(entry.at, site.project.zone):%Y-%m-%d %H:%M:%S}  {entry.text}")
        for line in entry.lines:
            say(f"{'':23}{line}")
    say(f"In the ledger, {model.title} is {in_words(number_of(champion))}.")
