"""The recipes whose keys depend on the ledger: a model's gates, its release, and the user's effects."""

import json
from dataclasses import asdict, replace

from fullcount.code_identity import python_parts
from fullcount.digests import digest_of
from fullcount.ledger.attempts import heads_of
from fullcount.project.effect import DeclaredEffect
from fullcount.project.graph import Asset
from fullcount.project.model import Model
from fullcount.releases.candidates import waivers_for
from fullcount.releases.findings import news_count
from fullcount.releases.line import line_of
from fullcount.site import Site
from orchestration_assets.tasks.recipe import Recipe


def gates_recipe(site: Site, asset: Asset, evaluation: Recipe[Model]) -> Recipe[Model]:
    """Add to the evaluation's recipe the gates, the champion to beat, and the exceptions that hold now."""
    name, policy = asset.declared_name, asset.release
    assert policy
    head = heads_of(site.ledger, name).get("")
    digest = (head.served_content or "") if head else ""
    rival = line_of(site.ledger, name, policy.alias).rival_of(digest)
    terms = {
        "champion": rival and asdict(rival),
        "exceptions": [asdict(waiver) for waiver in waivers_for(site, name, digest).values()],
    }
    parts = {part: digest_of(value) for part, value in terms.items()}
    parts["gates"] = digest_of(policy.model_dump(include={"gates", "predict"}))
    texts = {"terms": json.dumps(terms | {"digest": digest})}
    return replace(evaluation, module="gates", parts=evaluation.parts | parts, texts=texts)


def release_recipe(site: Site, asset: Asset, model: Model) -> Recipe[Model]:
    """What the reconciler finds makes a release due again. It is kept out of the key, to which approvals are bound."""
    assert model.release
    news = news_count(site.ledger, asset.declared_name)
    return Recipe("releases", model, {"alias": model.release.alias}, {"findings": news})


def effect_recipe(site: Site, effect: DeclaredEffect) -> Recipe[DeclaredEffect]:
    """The code is no part of the key, so an edit retries what has failed, and repeats nothing that was applied."""
    code = [python_parts(site.project.root, name) for name in (effect.apply, effect.observe, effect.compensate) if name]
    return Recipe("effects", effect, {"parameters": digest_of(effect.params)}, {"code": code})
