"""What `fullcount gc` must keep for releases, and the old versions that it may delete."""

from fullcount.effects.model import UNSETTLED, State
from fullcount.effects.protocol import conclude
from fullcount.ledger.attempts import attempts_where
from fullcount.ledger.tables import attempts
from fullcount.project.release import gates_of
from fullcount.releases.candidates import candidate_in
from fullcount.releases.findings import DRIFT, Found
from fullcount.releases.line import REGISTER, Champion, Line, line_of
from fullcount.releases.managed import Managed, managed
from fullcount.releases.reconciler import Pass
from fullcount.releases.registry.contract import Unreachable, Version
from fullcount.site import Site


def needed_artifacts(site: Site) -> set[str]:
    """Return the store's files for each version that is not deleted, each open intent, and each passed candidate."""
    needed: list[Champion] = []
    for name, model in site.project.settings.models.items():
        line = line_of(site.ledger, name, model.release.alias if model.release else "")
        kept = line.live(model.release.keep) if model.follows and model.release else line.known.keys() - line.gone
        needed += [champion for key, champion in line.known.items() if key in kept or champion == line.wanted]
        needed += [Champion(**e.change["files"]) for e in line.of_kind(REGISTER) if e.state in UNSETTLED]
        for attempt in attempts_where(site.ledger, attempts.c.asset == gates_of(name)):
            # While its evidence is stored, a run may reuse it and release the candidate.
            evidence, candidate = attempt.result.artifact, candidate_in(attempt.result)
            if evidence and candidate and candidate.files.package and site.store.holds(evidence.name):
                needed.append(candidate.files)
    return {name for champion in needed for name in (champion.model, champion.package, champion.sample) if name}


def clean_registry(site: Site, dry_run: bool) -> list[str]:
    """Delete old versions, and return a sentence for each."""
    return [sentence for name in site.project.releases for sentence in clean_model(managed(site, name), dry_run)]


def clean_model(model: Managed, dry_run: bool = False) -> list[str]:
    """Only versions that this project has registered are ever deleted."""
    if not model.line().of_kind(REGISTER):
        return []
    for finding in [] if dry_run else Pass(model).run():
        if finding.kind in (*DRIFT, Found.REGISTRY_UNREACHABLE):
            return [f"No version of {model.name} was deleted. {finding.message}"]
    try:
        aliased = set(model.registry.aliases(model.name).values())
        versions = [version for version in model.registry.versions(model.name) if version.number not in aliased]
    except Unreachable as error:
        return [f"No version of {model.name} was deleted. {error}"]
    sentences, line = [], model.line()
    for version in (version for version in versions if _is_spare(model, line, version)):
        title = f"{model.name} version {version.number}"
        if dry_run:
            sentences.append(f"Would delete {title} from the registry.")
            continue
        # A move to a version and its deletion each look for the other in the transaction that records them.
        with model.ledger.writing() as connection:
            if not _is_spare(model, model.line(connection), version):
                continue
            effect = model.intend_deletion(connection, version.number, version.created)
        effect = model.carry_out(effect)
        if effect.state is State.NOT_APPLIED:
            conclude(model.ledger, effect, State.REFUSED, effect.note)
        outcome = {State.APPLIED: "Deleted {} from the registry.", State.UNKNOWN: "Whether {} was deleted is unknown."}
        sentences.append(f"{outcome.get(effect.state, 'Kept {}.').format(title)} {effect.note}".strip())
    return sentences


def _is_spare(model: Managed, line: Line, version: Version) -> bool:
    ours = {effect.identity for effect in line.of_kind(REGISTER) if effect.state is State.APPLIED}
    return version.effect in ours and (version.number, version.created) not in line.live(model.policy.keep)
