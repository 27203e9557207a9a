"""The verdict on a result: its own problems, those that history shows, less what a person has accepted."""

from bisect import bisect_left
from dataclasses import replace

from asset_checks.history.baseline import Baseline
from asset_checks.history.volume import periods_needed
from fullcount.decisions.withdrawals import withdrawals
from fullcount.ledger.attempts import attempts_by_id
from fullcount.ledger.decisions import ACCEPT, decisions_on
from fullcount.periods import Calendar
from fullcount.project.asset import Asset
from fullcount.project.history import Compared
from fullcount.records import Attempt, Head, Problem, Result, Status
from fullcount.site import Site

_READ_AHEAD = 64


class Judge:
    """Judges the partitions of one asset. They must come in key order."""

    def __init__(
        self, site: Site, asset: Asset, calendar: Calendar | None, heads: dict[str, Head], feed: Compared | None
    ) -> None:
        """With `feed`, each partition is also compared with the earlier ones."""
        self._site, self._heads, self._calendar = site, heads, calendar
        self._feed = feed
        self._accepted = {(d.partition, d.subject): d for d in decisions_on(site.ledger, asset.name, [ACCEPT])}
        self._withdrawn = withdrawals(site.ledger, asset.name)
        self._served_keys = sorted(key for key, head in heads.items() if head.served_id)
        self._stored: dict[str, Result] = {}
        self._judged: dict[str, Result] = {}  # found fit to publish by this judge
        self._taken = 0  # of the served keys, into the baseline
        self._baseline = Baseline(self._feed, calendar, site.store) if self._feed else None
        self._first_with: dict[str, str] = {}  # partition, by content
        for key in reversed(self._served_keys):
            self._first_with[heads[key].served_content or ""] = key

    def verdict(self, attempt: Attempt) -> Attempt:
        """Return the attempt as published or held."""
        result, key = attempt.result, attempt.partition
        problems, evidence = list(result.problems), dict(attempt.evidence)
        problems += self._withdrawn[key].objections(result) if key in self._withdrawn else []
        self._catch_up(key)
        if self._baseline and result.artifact:
            problems += self._against_history(self._baseline, key, result) if not problems else []
            if band := self._baseline.band(key):
                evidence |= {"expected_rows": round(band.expected), "least_rows": round(band.least)}
        note, warnings = "", tuple(problem for problem in problems if problem.is_warning)
        problems = [problem for problem in problems if not problem.is_warning]
        if (decision := self._accepted.get((key, result.content))) and all(p.acceptable for p in problems):
            evidence["accepted"] = [problem.message for problem in problems]
            problems, note = [], f"Accepted by {decision.author}: {decision.reason}"
        if self._baseline and result.artifact:
            if self._first_with.get(result.content, key) >= key:
                self._first_with[result.content] = key
            if not problems:
                self._judged[key] = result
                self._add(self._baseline, key, result)
        if self._baseline and problems and result.profile.had_manifest:
            self._baseline.awaits_manifest = True  # the sender has started them, though this delivery is held
        status = Status.HELD if problems else Status.PUBLISHED
        return replace(
            attempt, status=status, problems=tuple(problems), warnings=warnings, note=note, evidence=evidence
        )

    def _against_history(self, baseline: Baseline, key: str, result: Result) -> list[Problem]:
        head = self._heads.get(key)
        if head and head.served_content == result.content:
            return []  # published content is never judged by history again
        twin = self._first_with.get(result.content, key)
        # The twin may have been corrected by this very run.
        is_twin = twin < key and (twin not in self._judged or self._judged[twin].content == result.content)
        served = self._served(key) if head and head.served_id else None
        is_twin |= twin > key and served is not None  # a later partition's file must not replace good data
        return baseline.problems(key, result, served, twin if is_twin else None)

    def _catch_up(self, key: str) -> None:
        """Add to the baseline the published partitions before this one, as far back as matters."""
        if not (self._feed and self._calendar and self._baseline):
            return
        stop = bisect_left(self._served_keys, key)
        start = max(self._taken, stop - periods_needed(self._calendar.cadence))
        if start > self._taken:
            self._baseline = Baseline(self._feed, self._calendar, self._site.store)
        self._load(self._served_keys[start:stop])
        for earlier in self._served_keys[start:stop]:
            if earlier not in self._judged:
                self._add(self._baseline, earlier, self._stored.pop(earlier))
        self._taken = stop

    def _add(self, baseline: Baseline, key: str, result: Result) -> None:
        decision = self._accepted.get((key, result.content))
        if not (decision and decision.details.get("once")):
            baseline.add(key, result, is_new_level=decision is not None)

    def _served(self, key: str) -> Result:
        if key not in self._stored:
            self._load(self._served_keys[bisect_left(self._served_keys, key) :][:_READ_AHEAD])
        return self._stored[key]

    def _load(self, keys: list[str]) -> None:
        ids = [self._heads[key].served_id or 0 for key in keys if key not in self._stored and key not in self._judged]
        self._stored |= {a.partition: a.result for a in attempts_by_id(self._site.ledger, ids).values()}
