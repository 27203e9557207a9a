"""Has the data that a champion was trained on been corrected or withdrawn since?"""

from collections.abc import Collection, Iterator

from fullcount.ledger.attempts import attempts_where, head_of, in_chunks
from fullcount.ledger.tables import attempts
from fullcount.partitions.lineage import computed_from
from fullcount.records import Pin
from fullcount.releases.line import line_of
from fullcount.releases.training import trainings_of
from fullcount.site import Site
from fullcount.wording import some_partitions

CORRECTED, WITHDRAWN = "corrected", "withdrawn"


def corrections(site: Site, model: str, fates: Collection[str] = (CORRECTED, WITHDRAWN)) -> Iterator[str]:
    alias = site.project.releases[model].alias
    champion = line_of(site.ledger, model, alias).recorded
    if not (champion and (trainings := trainings_of(site.ledger, model, champion.model))):
        return
    changed: dict[tuple[str, str], set[str]] = {}
    for pin, fate in _fates(site, set(computed_from(trainings[-1]))):
        if fate in fates:
            changed.setdefault((pin.asset, fate), set()).add(pin.partition)
    for (asset, fate), keys in sorted(changed.items()):
        rows = some_partitions(asset, keys)
        yield f"{model}@{alias} (version {champion.version}) was trained on {rows}, {fate} since."


def _fates(site: Site, pins: set[Pin]) -> Iterator[tuple[Pin, str]]:
    """Other bytes may hold the same rows."""
    heads = {pin: head_of(site.ledger, pin.asset, pin.partition) for pin in pins}
    others = {pin: head for pin, head in heads.items() if head and head.served_artifact != pin.artifact}
    made = (
        attempt.result.artifact
        for names in in_chunks({pin.artifact for pin in others})
        for attempt in attempts_where(site.ledger, attempts.c.artifact.in_(names))
    )
    known = {(artifact.name, artifact.identity) for artifact in made if artifact}
    for pin, head in others.items():
        if (pin.artifact, head.served_identity) not in known:
            yield pin, CORRECTED if head.served_id else WITHDRAWN
