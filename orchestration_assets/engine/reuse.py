"""Look for a stored result with the same key, and say why a partition has to be built if there is none."""

from dataclasses import replace

from fullcount.ledger.attempts import attempts_by_id, attempts_with_keys
from fullcount.ledger.caches import scans_of
from fullcount.project.asset import Asset
from fullcount.records import Attempt, Status
from fullcount.site import Site
from fullcount.user_code.surroundings import is_as_seen
from fullcount.wording import listed
from orchestration_assets.engine.steps import Action, Step
from orchestration_assets.kinds import kind_of
from orchestration_assets.protocol.recipe import CADENCE


def choose_work(site: Site, asset: Asset, steps: list[Step], force: bool) -> list[Step]:
    """Turn each step that would compute into a cheaper one where a stored result allows it."""
    due = {step.partition: step for step in steps if step.action is Action.COMPUTE and step.draft}
    if force or not due:
        why = "it was forced" if asset.spec.is_reusable else "it is declared as not reusable"
        return [replace(step, why=why, is_forced=force) if step.partition in due else step for step in steps]
    keys = {
        key: step.draft.key
        for key, step in due.items()
        # What read the clock may stay as it is, but does not come back from the past.
        if step.head and step.draft and (asset.spec.is_reusable or step.head.key == step.draft.key)
    }
    kind = kind_of(asset)
    stored = attempts_with_keys(site.ledger, asset.name, keys) if kind.reuses_earlier_results else {}
    scans = scans_of(site.ledger, asset.name, due) if kind.history(asset) else {}
    before = attempts_by_id(site.ledger, (step.head.attempt_id for step in due.values() if step.head))
    chosen = {
        key: _choose(site, step, stored.get(key) or scans.get(key), before[step.head.attempt_id] if step.head else None)
        for key, step in due.items()
    }
    return [chosen.get(step.partition, step) for step in steps]


def _choose(site: Site, step: Step, stored: Attempt | None, before: Attempt | None) -> Step:
    draft = step.draft
    assert draft
    why = why_built(draft, before)
    if stored is None or stored.key != draft.key:
        return replace(step, why=why)
    if not is_as_seen(site.project.root, stored.result.looked_at):
        return replace(step, why=f"something has changed that it looked at: {listed(list(stored.result.looked_at))}")
    artifacts = [artifact for artifact in (stored.result.artifact, stored.result.quarantine) if artifact]
    if not all(site.store.holds(artifact.name) for artifact in artifacts):
        return replace(step, why="its stored result is missing or damaged")
    if stored.audit_key == draft.audit_key:
        return replace(step, action=Action.JUDGE, stored=stored, why=f"{why}, and that result is stored")
    if artifacts:
        return replace(step, action=Action.REAUDIT, stored=stored, why="its checks changed")
    return replace(step, why="its checks changed")


def why_built(draft: Attempt, before: Attempt | None) -> str:
    if before is None:
        return "it is new"
    if before.key == draft.key or not before.key:
        return "its last attempt failed" if before.status is Status.FAILED else f"it was {before.status}"
    old, new = before.key_parts, draft.key_parts
    changes = [
        f"{part} is new"
        if part not in old
        else f"{part} is gone"
        if part not in new
        else _change(part, old[part], new[part])
        for part in new | old
        if old.get(part) != new.get(part)
    ]
    return listed(changes)


def _change(part: str, old: str, new: str) -> str:
    is_readable = part.startswith(("library ", "seed", "time zone", CADENCE, "function"))
    return f"{part} changed from {old} to {new}" if is_readable else f"{part} changed"
