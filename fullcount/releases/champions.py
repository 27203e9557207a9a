"""Resolve an input like `MODEL@champion` to one version, before any task starts."""

from functools import cache, cached_property

from fullcount.digests import digest_of_text
from fullcount.ledger.attempts import attempts_by_id, attempts_where, heads_of, in_chunks
from fullcount.ledger.decisions import decisions_on
from fullcount.ledger.tables import attempts
from fullcount.project.asset import Asset
from fullcount.project.inputs import Input
from fullcount.records import Attempt, Pin, Pinned, Status
from fullcount.releases.findings import Found, read_findings, read_sighting
from fullcount.releases.line import Champion, Line, files_in, line_of
from fullcount.site import Site

RESCORE = "rescore"


class Champions:
    """A partition is a record of what was served, so it keeps its version. Only `fullcount rescore` changes that."""

    def __init__(self, site: Site, asset: Asset) -> None:
        self._site, self._asset = site, asset
        self.now, self._line = cache(self._now), cache(self._read_line)

    def pin(self, item: Input, partition: str) -> Pinned | str:
        """Return a version, or the reason to wait."""
        own = (self._asked_for(item, partition) or self.kept(item, partition)) if self._asset.cadence else None
        found = own or self.now(item)
        return found if isinstance(found, str) else pinned_version(item, found)

    def kept(self, item: Input, partition: str) -> Champion | None:
        """Return the version with which a partition is served, or was until it was withdrawn."""
        served = self.scored.get(partition)
        inputs = (pinned for pinned in (served.inputs if served else ()) if pinned.asset == item.asset)
        if not (pinned := next((pinned for pinned in inputs if pinned.name == item.name), None)):
            return None
        files = files_in(pinned)
        if files.package:
            return files
        # Version 0.1.0 pinned the model without the package, which has its code.
        known = (c for c in self._line(item).known.values() if (c.version, c.model) == (files.version, files.model))
        return next((champion for champion in known if self._site.store.holds(champion.package or files.model)), files)

    @cached_property
    def served(self) -> dict[str, Attempt]:
        ids = (head.served_id for head in heads_of(self._site.ledger, self._asset.name).values() if head.served_id)
        return {attempt.partition: attempt for attempt in attempts_by_id(self._site.ledger, ids).values()}

    @cached_property
    def scored(self) -> dict[str, Attempt]:
        """With the withdrawn partitions, unless clean-up has removed their versions since."""
        ledger, columns, aliases = self._site.ledger, attempts.c, {i.name for i in self._asset.inputs if i.champion}
        own = columns.asset == self._asset.name, columns.status == Status.PUBLISHED
        unserved = in_chunks(heads_of(ledger, self._asset.name).keys() - self.served.keys())
        last = {a.partition: a for keys in unserved for a in attempts_where(ledger, *own, columns.partition.in_(keys))}
        is_stored = cache(self._site.store.holds)
        return self.served | {
            key: attempt
            for key, attempt in last.items()
            if all(is_stored(pin.artifact) for p in attempt.inputs if p.name in aliases for pin in p.pins)
        }

    @cached_property
    def _requests(self) -> dict[tuple[str, str], tuple[int, Champion]]:
        """By input and partition: the newest attempt when it was asked for, and the version."""
        return {
            (name, partition): (request.details["after"], Champion(**files))
            for request in decisions_on(self._site.ledger, self._asset.name, [RESCORE])
            for name, files in request.details["versions"].items()
            for partition in request.details["partitions"]
        }

    def _asked_for(self, item: Input, partition: str) -> Champion | None:
        after, champion = self._requests.get((item.name, partition), (0, None))
        return champion if partition in self.scored and self.scored[partition].id <= after else None

    def _read_line(self, item: Input) -> Line:
        return line_of(self._site.ledger, self._site.project.assets[item.asset].declared_name, item.champion or "")

    def _now(self, item: Input) -> Champion | str:
        """Return the version at which the alias was last seen, or the reason to wait."""
        model, line = self._site.project.assets[item.asset].declared_name, self._line(item)
        if item.champion != self._site.project.releases[model].alias:
            return line.challenger or f"Waits for {model} to have a challenger."
        with self._site.ledger.reading() as connection:
            seen = read_sighting(connection, model).version
            kinds = {finding.kind for finding in read_findings(connection, model)}
        title, champion = f"{model}@{item.champion}", line.recorded
        if Found.ALIAS_DRIFT in kinds:  # the other party's move stands, so scores follow it
            champion = next((known for known in reversed(line.served) if known.version == seen), None)
            if champion is None or Found.VERSION_DELETED in kinds:
                return f"Waits for a decision on the drift of {title}. See `fullcount reconcile`."
        if champion is None:
            return f"Waits for {title} to be released."
        if not champion.digest:
            return f"Waits for another {title}: the store has no copy of version {champion.version}."
        return champion


def pinned_version(item: Input, champion: Champion) -> Pinned:
    names = filter(None, (champion.model, champion.package))
    pins = tuple(Pin(item.asset, f"version {champion.version}", name, 0, "") for name in names)
    return Pinned(item.name, item.asset, pins, digest=digest_of_text(f"{pins[0].partition} {pins[0].artifact}"))
