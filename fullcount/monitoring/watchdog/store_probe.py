"""Can the served data be read? Each pass looks at the newest partitions, and at a sample of the others."""

import math
import random
from collections.abc import Iterator
from itertools import groupby

from sqlalchemy import func, select, tuple_

from fullcount.errors import FullcountError
from fullcount.ledger import tables
from fullcount.ledger.attempts import in_chunks
from fullcount.ledger.coverage import newest_served
from fullcount.monitoring.alerts.condition import Condition, Trouble
from fullcount.monitoring.alerts.journal import open_alerts
from fullcount.monitoring.alerts.partitions import which
from fullcount.project.monitoring import Severity
from fullcount.site import Site
from fullcount.wording import label, listed

_SAMPLE, _SAMPLE_ON_S3 = 2000, 20
_heads = tables.heads.c


def store_conditions(site: Site) -> Iterator[Condition]:
    if site.project.settings.watchdog.sample == 0:
        return
    known = [alert.condition for alert in open_alerts(site.ledger) if alert.condition.kind is Trouble.STORE]
    candidates = _candidates(site, [(condition.asset, key) for condition in known for key in condition.recheck])
    try:
        damaged = sorted((name, key) for name, key, artifact in candidates if not site.store.holds_now(artifact))
    except (OSError, FullcountError) as error:
        # To go on would wait for the same error at each file. What was damaged has not been seen mended.
        yield from (condition for condition in known if condition.asset)
        yield Condition(
            kind=Trouble.STORE,
            severity=Severity.CRITICAL,
            title="the store cannot be read",
            lines=(f"The cause: {error}",),
            action="Check the store's mount or service, and the watchdog's permissions.",
            recovery="the store can be read again",
        )
        return
    for name, group in groupby(damaged, lambda item: item[0]):
        keys = [key for _, key in group]
        yield Condition(
            kind=Trouble.STORE,
            asset=name,
            severity=Severity.CRITICAL,
            title=f"{which(name, keys)} cannot be read",
            lines=(f"The stored data of {label(name, listed(keys))} is missing or damaged.",),
            action="Check that the store is mounted, then `fullcount run` rebuilds it. `fullcount verify` finds all.",
            recovery=f"{name} can be read again",
            recheck=tuple(keys),
        )


def _candidates(site: Site, suspects: list[tuple[str, str]]) -> set[tuple[str, str, str]]:
    """What was damaged is looked at again in each pass, or the next sample would take it for mended."""
    assets, settings = site.project.assets, site.project.settings
    sample = settings.watchdog.sample or (_SAMPLE_ON_S3 if settings.shared else _SAMPLE)
    found = {(name, *served) for name in assets if (served := newest_served(site.ledger, name))}
    served_heads = select(_heads.asset, _heads.partition, _heads.served_artifact).where(_heads.served_id.is_not(None))
    with site.ledger.reading() as connection:
        count = connection.scalar(select(func.count()).select_from(tables.heads)) or 1
        slices = math.ceil(count / sample)
        choices = [
            _heads.served_id % slices == random.randrange(slices),
            *(tuple_(_heads.asset, _heads.partition).in_(chunk) for chunk in in_chunks(suspects)),
        ]
        for choice in choices:
            rows = connection.execute(served_heads.where(choice))
            found.update((name, key, artifact) for name, key, artifact in rows if name in assets)
    return found
