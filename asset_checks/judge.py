"""The verdict on a result: its own problems, those that history shows, less what a person has accepted."""

from bisect import bisect_left, insort
from dataclasses import replace
from typing import Any, cast

from asset_checks.history.baseline import Baseline
from asset_checks.history.lessons import SHORTFALLS, Lesson
from asset_checks.history.rhythm import RHYTHMS
from fullcount import __version__
from fullcount.digests import digest_of
from fullcount.ledger.attempts import attempts_by_id
from fullcount.ledger.backtests import last_backtest
from fullcount.ledger.decisions import ACCEPT, Decision, decisions_on
from fullcount.ledger.withdrawals import withdrawals
from fullcount.periods import Calendar
from fullcount.project.asset import Asset
from fullcount.project.delivery import Meaning
from fullcount.project.feed import Feed
from fullcount.project.history import Compared
from fullcount.records import OPEN, ROW_COUNT, VALUES, Attempt, Head, Problem, Result, Status
from fullcount.site import Site

_READ_AHEAD = 64
_OF_HISTORY = ("expected_rows", "least_rows", "doubts", "settled")  # the evidence that stays with published content


class Judge:
    """Judges the partitions of one asset. They must come in key order."""

    def __init__(
        self, site: Site, asset: Asset, calendar: Calendar | None, heads: dict[str, Head], compared: Compared | None
    ) -> None:
        """With `compared`, each partition is also compared with the earlier ones."""
        self._site, self._heads, self._calendar, self._compared = site, heads, calendar, compared
        self._accepted = acceptances(site, asset.name)
        self._withdrawn = withdrawals(site.ledger, asset.name)
        self._backtest = last_backtest(site.ledger, asset.name) if compared and calendar else None
        # Those that history goes by: what is served, and failing that what is held.
        self._keys = sorted(key for key, head in heads.items() if head.served_id or head.status == Status.HELD)
        self._grounds = _Grounds(
            heads, [compared and compared.model_dump(mode="json"), [made.id for made in self._accepted.values()]]
        )
        self._stored: dict[str, Attempt] = {}
        self._judged: dict[str, str] = {}  # the content that this judge has found fit to publish
        self._seen: set[str] = set()  # by the baseline, from this judge
        self._previous: Attempt | None = None  # the last that the baseline has as published
        self._taken = 0  # of the keys, into the baseline
        self._baseline = Baseline(compared, calendar, site.store) if compared else None
        self._first_with = {heads[key].served_content: key for key in reversed(self._keys)}  # partition, by content

    def verdict(self, attempt: Attempt) -> Attempt:
        """Return the attempt as published or held."""
        result, key = attempt.result, attempt.partition
        problems, evidence = list(result.problems), dict(attempt.evidence)
        problems += self._withdrawn[key].objections(result) if key in self._withdrawn else []
        if unchanged := self._held_as_before(attempt):
            return unchanged
        self._catch_up(key)
        is_whole = not result.content.startswith(OPEN)  # a period that still fills up is rightly short
        if self._baseline and result.artifact and is_whole:
            is_sound = all(problem.is_warning for problem in problems)
            found, grounds = self._against_history(self._baseline, key, result, is_sound)
            problems, evidence = problems + [one for one in found if one not in problems], evidence | grounds
            problems += self._against_the_previous(attempt) if is_sound else []
        note, warnings = "", tuple(problem for problem in problems if problem.is_warning)
        problems = [problem for problem in problems if not problem.is_warning]
        if (decision := self._accepted.get((key, result.content))) and all(p.acceptable for p in problems):
            evidence["accepted"] = [problem.message for problem in problems]
            evidence["accepted_checks"] = sorted({problem.check for problem in problems})
            problems, note = [], f"Accepted by {decision.author}: {decision.reason}"
        status = Status.HELD if problems else Status.PUBLISHED
        judged = replace(
            attempt, status=status, problems=tuple(problems), warnings=warnings, note=note, evidence=evidence
        )
        if self._baseline:
            self._remember(self._baseline, judged)
            evidence |= {"grounds": self._grounds.before(judged)} if "signals" in evidence and problems else {}
        return judged

    def _held_as_before(self, attempt: Attempt) -> Attempt | None:
        """Every run looks again at what is held. Replaying months of history for that would be most of its time."""
        key, head = attempt.partition, self._heads.get(attempt.partition)
        if not (self._baseline and head and head.status == Status.HELD) or head.served_id or key in self._withdrawn:
            return None
        last = self._on_record(key)
        if last.result != attempt.result or last.evidence.get("grounds") != self._grounds.before(attempt):
            return None
        evidence = last.evidence | attempt.evidence
        return replace(attempt, status=Status.HELD, problems=last.problems, warnings=last.warnings, evidence=evidence)

    def _against_history(
        self, baseline: Baseline, key: str, result: Result, is_sound: bool
    ) -> tuple[list[Problem], dict[str, Any]]:
        head = self._heads.get(key)
        served = self._on_record(key) if head and head.served_id else None
        evidence: dict[str, Any] = {"smallest_loss_held": self._backtest.summary} if self._backtest else {}
        served = None if served and served.result.content.startswith(OPEN) else served
        if served and served.result.content == result.content:  # it is never judged by history again
            warnings = [
                one for one in served.warnings if one.check in (ROW_COUNT, VALUES) and one not in served.result.problems
            ]
            return warnings, evidence | {name: served.evidence[name] for name in _OF_HISTORY if name in served.evidence}
        if band := baseline.band(key, result):
            evidence |= {"expected_rows": round(band.expected), "least_rows": band.least}
        if not is_sound:
            return [], evidence
        twin = self._first_with.get(result.content, key)
        # The twin may have been corrected by this very run.
        is_twin = twin < key and self._judged.get(twin, result.content) == result.content
        is_twin |= twin > key and served is not None  # a later partition's file must not replace good data
        review = baseline.review(key, result, served.result if served else None, twin if is_twin else None)
        named = {"signals": review.signals, "doubts": review.doubts, "settled": review.settled}
        return review.problems, evidence | {name: signals for name, signals in named.items() if signals}

    def _against_the_previous(self, attempt: Attempt) -> list[Problem]:
        feed, head = self._compared, self._heads.get(attempt.partition)
        overlaps = isinstance(feed, Feed) and feed.delivery.kind in (Meaning.CUMULATIVE, Meaning.ROLLING)
        if not (overlaps and self._previous and self._calendar) or (
            head and head.served_content == attempt.result.content
        ):
            return []
        from asset_checks.row_count.overlap import rows_dropped

        return rows_dropped(self._site.store, cast(Feed, feed), self._calendar, self._previous, attempt)

    def _remember(self, baseline: Baseline, judged: Attempt) -> None:
        key, result, head = judged.partition, judged.result, self._heads.get(judged.partition)
        if result.artifact and self._first_with.get(result.content, key) >= key:
            self._first_with[result.content] = key
        self._grounds.note(judged)
        if judged.status is Status.PUBLISHED:
            self._judged[key] = result.content
        if judged.status is Status.PUBLISHED or not (head and head.served_id):
            self._seen.add(key)
            self._add(baseline, judged)
        elif result.profile.had_manifest:
            baseline.awaits_manifest = True

    def _catch_up(self, key: str) -> None:
        """Add to the baseline the partitions on record before this one, as far back as matters."""
        if not (self._compared and self._calendar and self._baseline):
            return
        start = stop = bisect_left(self._keys, key)
        needed = RHYTHMS[self._calendar.cadence].depth
        while start > self._taken and needed:
            start -= 1
            needed -= self._is_learnt_from(self._baseline, self._keys[start])
        if start > self._taken:
            self._baseline = Baseline(self._compared, self._calendar, self._site.store)
        unseen = [earlier for earlier in self._keys[start:stop] if earlier not in self._seen]
        self._load(unseen)
        for earlier in unseen:
            self._add(self._baseline, self._stored.pop(earlier))
        self._taken = stop

    def _is_learnt_from(self, baseline: Baseline, key: str) -> bool:
        content = self._heads[key].served_content
        return content is not None and not is_once(self._accepted.get((key, content))) and not baseline.is_holiday(key)

    def _add(self, baseline: Baseline, attempt: Attempt) -> None:
        key, result = attempt.partition, attempt.result
        if result.content.startswith(OPEN):
            return
        if attempt.status is Status.HELD:
            baseline.add_held(key, result, attempt.evidence.get("signals", []))
        elif not is_once(decision := self._accepted.get((key, result.content))):
            baseline.add(key, result, lesson_of(decision, attempt.evidence))
            self._previous = attempt

    def _on_record(self, key: str) -> Attempt:
        if key not in self._stored:
            self._load(self._keys[bisect_left(self._keys, key) :][:_READ_AHEAD])
        return self._stored[key]

    def _load(self, keys: list[str]) -> None:
        heads = (self._heads[key] for key in keys if key not in self._stored)
        if ids := [head.served_id or head.attempt_id for head in heads]:
            self._stored |= {attempt.partition: attempt for attempt in attempts_by_id(self._site.ledger, ids).values()}


class _Grounds:
    """A digest of all that history's verdict on a partition rests on."""

    def __init__(self, heads: dict[str, Head], terms: object) -> None:
        self._terms = [__version__, terms]
        self._states = {key: f"{head.status} {head.key} {head.audit_key}" for key, head in heads.items()}
        self._keys = sorted(heads)

    def note(self, judged: Attempt) -> None:
        if judged.partition not in self._states:
            insort(self._keys, judged.partition)
        self._states[judged.partition] = f"{judged.status} {judged.key} {judged.audit_key}"

    def before(self, attempt: Attempt) -> str:
        earlier = self._keys[: bisect_left(self._keys, attempt.partition)]
        return digest_of([self._terms, attempt.audit_key, " ".join([self._states[key] for key in earlier])])[:32]


def acceptances(site: Site, asset: str) -> dict[tuple[str, str], Decision]:
    """Return them by partition and content."""
    return {(made.partition, made.subject): made for made in decisions_on(site.ledger, asset, [ACCEPT])}


def is_once(acceptance: Decision | None) -> bool:
    return bool(acceptance and acceptance.details.get("once"))


def lesson_of(acceptance: Decision | None, evidence: dict[str, Any]) -> Lesson:
    """An acceptance that names no signal vouches for the partition's size."""
    overruled = acceptance.details.get("signals", SHORTFALLS) if acceptance else evidence.get("settled", ())
    return Lesson(overruled, evidence.get("doubts", ()), evidence.get("expected_rows"), acceptance is not None)
