"""What the gates go by besides their inputs. It is read from the ledger when they are planned."""

from dataclasses import dataclass

from fullcount.ledger.attempts import attempts_by_id, head_of
from fullcount.project.release import OnDrift, gates_of
from fullcount.releases.candidates import Waiver, waivers_for
from fullcount.releases.line import Champion
from fullcount.releases.managed import managed
from fullcount.releases.resolution import stranger_of
from fullcount.releases.training import trained_until
from fullcount.site import Site


@dataclass(frozen=True)
class Terms:
    files: Champion  # of the candidate. Of a stranger's version, only the number is known yet.
    digest: str  # of the candidate that the waivers are for
    waivers: list[Waiver]
    seen: str  # the last partition that the evaluated model has learnt from
    rival: Champion | None
    rival_seen: tuple[str, str]  # the same for the rival as served, and before its refit


def terms_of(site: Site, name: str) -> Terms:
    ledger, model, head = site.ledger, managed(site, name), head_of(site.ledger, name, "")
    files = Champion(model=(head.served_artifact or "") if head else "")
    if model.theirs and head and head.served_id:
        files = Champion(**attempts_by_id(ledger, [head.served_id])[head.served_id].result.details.get("copy", {}))
    digest = files.digest
    if model.policy.on_drift is OnDrift.ADOPT and (stranger := stranger_of(model)):
        judged = head_of(ledger, gates_of(name), "")
        files, digest = Champion(stranger), judged.content if judged and judged.content != digest else ""
    rival = model.line().wanted if not files.digest else model.line().rival_of(digest)
    theirs = rival.model if rival else ""
    return Terms(
        files,
        digest,
        list(waivers_for(site, name, digest).values()),
        trained_until(ledger, name, files.model, before_refit=True),
        rival,
        (trained_until(ledger, name, theirs), trained_until(ledger, name, theirs, before_refit=True)),
    )
