"""One pass over everything that the ledger says of outside systems."""

from fullcount.effects.declared import settle_declared
from fullcount.releases.findings import Finding, settled
from fullcount.releases.managed import managed
from fullcount.releases.resolution import reconcile_model
from fullcount.releases.standing import open_findings
from fullcount.site import Site


def reconcile(site: Site) -> list[Finding]:
    """Return what was put right, and then all that is open."""
    found = [settled(effect) for effect in settle_declared(site)]
    for name in site.project.releases:
        found += reconcile_model(managed(site, name), probe=True)
    return [finding for finding in found if not finding.needs_person] + open_findings(site)
