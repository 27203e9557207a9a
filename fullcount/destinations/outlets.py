"""The files through which published data is read without fullcount: the warehouse and the report pages."""

import os

from fullcount.destinations.pages import refresh_pages
from fullcount.destinations.warehouse import refresh_warehouse
from fullcount.site import Site

WORKER_VARIABLE = "FULLCOUNT_WORKER"  # set on a machine that only computes, and so keeps neither


def refresh_outlets(site: Site) -> None:
    """Bring both into line with the ledger. It costs little when they already are."""
    if WORKER_VARIABLE not in os.environ:
        refresh_pages(site)
        refresh_warehouse(site)
