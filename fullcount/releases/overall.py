"""One pass over everything that the ledger says of outside systems."""

from collections.abc import Iterable
from contextlib import suppress

from fullcount.effects.declared import settle_declared
from fullcount.errors import TransientError
from fullcount.releases.findings import Finding, settled
from fullcount.releases.managed import managed
from fullcount.releases.resolution import reconcile_model
from fullcount.releases.standing import models_of, open_findings
from fullcount.site import Site


def reconcile(site: Site) -> list[Finding]:
    """Return what was put right, and then all that is open."""
    found = [settled(effect) for effect in settle_declared(site)]
    for name in site.project.releases:
        found += reconcile_model(managed(site, name), probe=True)
    return [finding for finding in found if not finding.needs_person] + open_findings(site)


def look_at_releases(site: Site, assets: Iterable[str]) -> None:
    """Look at the alias of each model that some assets belong to or score with, if there is one to look at."""
    for model in (managed(site, name) for name in models_of(site.project, assets)):
        if model.theirs or model.line().moves:
            with suppress(TransientError):
                reconcile_model(model, probe=False)
