"""What a person can say of files that have left the inbox."""

from pathlib import PurePath

from fullcount.errors import UsageError, suggestion
from fullcount.ledger.decisions import ACCEPT, Decision, add_decision, decide
from fullcount.ledger.withdrawals import withdrawals
from fullcount.partitions.timeline import Timeline
from fullcount.project.asset import Asset
from fullcount.records import Status
from fullcount.sources.parts import Memory, data_files, parts_of
from fullcount.wording import label
from orchestration_assets.feeds.edits import obstacles
from orchestration_assets.feeds.kind import Feeds
from orchestration_assets.feeds.meaning import KEEP, ZONE
from orchestration_assets.feeds.memory import REMOVE
from orchestration_assets.feeds.part_checks import content_of
from orchestration_assets.feeds.supply import Inbox


def remove_part(timeline: Timeline, name: str, partition: str, file: str | None, reason: str) -> str:
    """Record that an archived file is no part of its partition, and say what follows."""
    site, inbox, target = timeline.site, Inbox(timeline, _feed(timeline, name).name, {}), label(name, partition)
    if site.project.settings.feeds[name].is_fetched:
        return _turn_down(timeline, name, partition, inbox.archive.memory(partition), reason)
    if not file:
        raise UsageError("Say which file, with --file NAME.")
    archive, withdrawal = inbox.archive, withdrawals(site.ledger, name).get(partition)
    if (sources := inbox.present(partition)) is None:
        raise UsageError(f"A file of {target} is still being written. Try again when it is complete.")
    present = data_files(sources)
    if any(f"/{source.path}".endswith(f"/{file}") for source in present):
        raise UsageError(f"{file} is still in the inbox. Take it out of there first.")
    memory = archive.memory(partition, withdrawal.since if withdrawal else 0)
    gone = archive.gone(memory, present)
    meant = [source for source in gone if f"/{source.path}".endswith(f"/{file}")]
    if len(meant) != 1 or not memory.known:
        paths = [source.path for source in meant] or [PurePath(source.path).name for source in gone]
        raise UsageError(f"`{file}` is not one of the archived files of {target}. {suggestion(file, paths)}")
    details = {"file": meant[0].path, "after": memory.known.id}
    decision = Decision(REMOVE, name, partition, meant[0].digest, reason, details=details)
    archive.removals.setdefault(partition, []).append(decision)
    left = [*present, *archive.gone(memory, present)]
    if not left and memory.good:
        raise UsageError(f"{file} is all that {target} has. To give it up, use `fullcount retract`.")
    good = parts_of(memory.good, site.store)
    with site.ledger.writing() as connection:
        add_decision(connection, decision)
        # What is left of the published version is smaller on purpose. A new file is checked as usual.
        if left and {source.digest for source in left} < {part.digest for part in good}:
            add_decision(
                connection, Decision(ACCEPT, name, partition, content_of(good, left), reason, details={"once": True})
            )
    if any(source.path == meant[0].path for source in left):
        return f"Removed the newest {meant[0].path} from {target}. The published rows of that name stay."
    return f"Removed {meant[0].path} from {target}. The next run does without it. To undo, deliver it again."


def _turn_down(timeline: Timeline, name: str, partition: str, memory: Memory, reason: str) -> str:
    target, held = label(name, partition), memory.known
    if not (held and memory.good and held.status is Status.HELD):
        raise UsageError(f"{target} has no held rows in place of published ones. See `fullcount skip` and `retract`.")
    details = {"file": held.sources[0].path, "after": held.id}
    decide(timeline.site.ledger, Decision(REMOVE, name, partition, held.sources[0].digest, reason, details=details))
    return f"Turned down the held rows of {target}. The published ones stand until the source changes again."


def keep_as_read(timeline: Timeline, name: str, reason: str, shifts_times: bool) -> list[str]:
    """Record that archived rows stand as they were read, and return the doubts that this settles."""
    site = timeline.site
    found = obstacles(timeline, name, Feeds().recipe(site, _feed(timeline, name)))
    doubts = [obstacle.doubt for obstacle in found if obstacle.can_be_kept]
    is_about_time = any(doubt.setting == ZONE for doubt in doubts)
    if not doubts or (shifts_times and not is_about_time):
        raise UsageError(
            f"No edit of {name} {'changes its zone' if doubts else 'waits for that word'}. See `fullcount check`."
        )
    details = {"doubts": [doubt.why for doubt in doubts], "shifts_times": shifts_times if is_about_time else None}
    decide(site.ledger, Decision(KEEP, name, reason=reason, details=details))
    return [doubt.why for doubt in doubts]


def _feed(timeline: Timeline, name: str) -> Asset:
    if not (asset := timeline.site.project.asset(name)).kind.is_delivered:
        raise UsageError(f"{name} is not a feed, so it has no files.")
    return asset
