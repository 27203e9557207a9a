"""Which of a partition's earlier files still belong to it, though they are no longer in the inbox."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import PurePath

from asset_checks.row_count.manifest import manifest_of
from fullcount.ledger.attempts import newest_first
from fullcount.ledger.decisions import Decision, decisions_on
from fullcount.partitions.timeline import Timeline
from fullcount.records import Attempt, Part, Source
from fullcount.sources.file_contents import is_there
from fullcount.sources.inbox import MANIFEST_SUFFIX, part_name, pattern_of
from fullcount.sources.parts import Memory, data_files, parts_of, remembered

REMOVE = "remove"


class Archive:
    def __init__(self, timeline: Timeline, name: str) -> None:
        self._site, self._name = timeline.site, name
        self._feed, self._deliveries = timeline.site.project.settings.feeds[name], timeline.deliveries(name)
        self.removals: dict[str, list[Decision]] = {}  # by partition
        for decision in decisions_on(self._site.ledger, name, [REMOVE]):
            self.removals.setdefault(decision.partition, []).append(decision)

    def memory(self, partition: str, since: float = 0) -> Memory:
        return remembered(newest_first(self._site.ledger, self._name, partition, since))

    def gone(self, memory: Memory, present: Sequence[Source]) -> list[Source]:
        """Return the files that have left the inbox and that nothing has replaced, each with its stored rows."""
        known = memory.known
        if not known or (present and self._feed.replaces):
            return []
        good, stored = parts_of(memory.good, self._site.store), parts_of(memory.stored, self._site.store)
        files = data_files(known.sources)
        if known is memory.good:  # a file that could not be read was accepted as lost
            files = [Source(part.path, part.digest, part.size, "") for part in good]
        elif memory.good and not known.declared_key and not self._feed.replaces:
            files += self._unreplaced(memory.good, files)  # ledger format 0001 has only the files of the inbox
        was_sifted = any((file.path, file.digest) == (s.path, s.digest) for file in files for s in present)
        found = []
        for file in (file for file in files if not self._is_replaced(file, present)):
            part, earlier = self._part_like(file, stored), self._part_like(file, good)
            if earlier and earlier.digest == file.digest:
                part = earlier  # it is converted already, and stays stored for as long as it is served
            is_stored = part and part.digest == file.digest
            is_a_copy = part is not earlier and any(source.digest == file.digest for source in present)
            # Whoever takes a faulty file out and leaves the others means it to go.
            if self._is_removed(known, file) or (was_sifted and not file.is_gone and (is_a_copy or not is_stored)):
                if not earlier or self._is_removed(known, earlier):
                    continue
                file, part = Source(earlier.path, earlier.digest, earlier.size, ""), earlier
            found.append(replace(file, is_gone=True, part=part))
        return found

    def is_all_removed(self, partition: str) -> bool:
        known = self.memory(partition).known if partition in self.removals else None
        return bool(known and all(self._is_removed(known, file) for file in known.sources))

    def left_out(self, partition: str, present: Sequence[Source]) -> list[Source]:
        """Return the parts of a retracted version that a new delivery lacks, if it corrects others of them."""
        retracted, files = self.memory(partition).good, data_files(present)
        if not retracted or self._feed.replaces:
            return []
        lacking = self._unreplaced(retracted, files)
        return lacking if len(lacking) < len(data_files(retracted.sources)) else []

    def _unreplaced(self, attempt: Attempt, files: Sequence[Source]) -> list[Source]:
        return [
            replace(old, is_gone=True)
            for old in data_files(attempt.sources)
            if not any(old.digest == new.digest or self._are_named_alike(old.path, new.path) for new in files)
        ]

    def with_manifests(self, known: Attempt, files: list[Source]) -> list[Source]:
        """Add the manifest that each file had, if it is the same file and has no other now."""
        manifests = {source.path: source for source in known.sources if source.path.endswith(MANIFEST_SUFFIX)}
        checked = {(source.path, source.digest) for source in known.sources} if known.result.artifact else set()
        have = {source.path for source in files if source.path.endswith(MANIFEST_SUFFIX)}
        same = (file.path for file in data_files(files) if (file.path, file.digest) in checked)
        paths = {manifest_of(path, manifests) for path in same if not manifest_of(path, have)} - {None}
        return [*files, *(replace(manifests[path or ""], is_gone=True) for path in paths)]

    def _part_like(self, file: Source, parts: list[Part]) -> Part | None:
        alike = [part for part in parts if self._are_named_alike(part.path, file.path)]
        return next((part for part in alike if part.digest == file.digest), next(iter(alike), None))

    def _is_replaced(self, file: Source, present: Sequence[Source]) -> bool:
        if file.path in self._listed:  # here, or in the partition that its name states now
            return True
        is_matched = self._deliveries.partition_of(file.path) is not None
        for other in data_files(present):
            is_moved = other.digest == file.digest and not (
                is_matched and PurePath(other.path).name != PurePath(file.path).name
            )
            if is_moved or self._are_named_alike(file.path, other.path):
                return True
        # A file that is still there has been left out by an edit of `files`.
        return bool(present) and not is_matched and is_there(self._site.project.root, self._feed, file)

    def _are_named_alike(self, old: str, new: str) -> bool:
        """Names are compared below the inbox, which may have moved, and without their extensions."""
        folder = self._folder
        if old.startswith(folder) and self._deliveries.partition_of(old) is not None:
            return part_name(old) == part_name(new)
        return f"/{part_name(old)}".endswith(f"/{part_name(new.removeprefix(folder))}")

    def _is_removed(self, known: Attempt, file: Source | Part) -> bool:
        """A file that is delivered again after its removal is a part again."""
        decisions = self.removals.get(known.partition, ())
        return any(
            (made.details["file"], made.subject) == (file.path, file.digest) and made.details["after"] >= known.id
            for made in decisions
        )

    @cached_property
    def _listed(self) -> set[str]:
        return {file.path for files in self._deliveries.files.values() for file in files}

    @cached_property
    def _folder(self) -> str:
        fixed = re.split(r"[*?{]", pattern_of(self._feed).text)[0] if self._feed.files else ""
        return fixed[: fixed.rfind("/") + 1]
