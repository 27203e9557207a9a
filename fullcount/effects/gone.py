"""The user's effects that are looked at again, and those of them that were not found."""

from fullcount.effects.journal import effects_where
from fullcount.effects.model import DECLARED, GONE, Effect, State
from fullcount.ledger.attempts import heads_of
from fullcount.ledger.tables import effects
from fullcount.site import Site


def newest_applied(site: Site, name: str) -> list[Effect]:
    spec = site.project.settings.effects[name]
    served = sorted((key for key, head in heads_of(site.ledger, name).items() if head.served_id), reverse=True)
    own = effects.c.asset == name, effects.c.kind == DECLARED, effects.c.partition.in_(served[: spec.recheck])
    newest = {effect.partition: effect for effect in effects_where(site.ledger, *own)}
    return [effect for effect in newest.values() if effect.state is State.APPLIED]


def gone_effects(site: Site) -> list[Effect]:
    observed = (name for name, spec in site.project.settings.effects.items() if spec.observe)
    return [effect for name in observed for effect in newest_applied(site, name) if effect.note == GONE]
