"""The files through which published data is read without fullcount: the warehouse and the report pages."""

from fullcount.destinations.pages import refresh_pages
from fullcount.destinations.warehouse import refresh_warehouse
from fullcount.site import Site


def refresh_outlets(site: Site) -> None:
    """Bring both into line with the ledger. It costs little when they already are."""
    refresh_pages(site)
    refresh_warehouse(site)
