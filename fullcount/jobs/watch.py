"""See one job through: submit it if that has not been done, and wait for its end."""

import time
from collections.abc import Callable

from fullcount.effects.journal import intend
from fullcount.effects.model import Driver, Effect, NotApplied, State, Values
from fullcount.effects.protocol import carry_out, conclude, settle
from fullcount.errors import FullcountError, TransientError
from fullcount.jobs.fallback import ErrorClass, classify
from fullcount.jobs.journal import JobRecord
from fullcount.jobs.runner import JobStatus, Sighting
from fullcount.jobs.runners import runner_of
from fullcount.ledger.database import Ledger
from fullcount.project.job import Job

_CALL_SECONDS = 30  # besides the time for requests


class Watch:
    def __init__(self, ledger: Ledger, spec: Job, job: JobRecord) -> None:
        self._ledger, self._spec, self._job = ledger, spec, job
        self._runner = runner = runner_of(job.id, job.launch)
        self._poll_seconds = spec.poll.total_seconds() if spec.poll else runner.poll_seconds
        self._driver = Driver(
            self._apply,
            self._observe,
            call_seconds=3 * runner.request_seconds + _CALL_SECONDS,
            landing_seconds=runner.request_seconds,
        )
        self._was_refused, self._failed_look = False, ""
        self._silences = 0

    def until_it_ends(self, stage_inputs: Callable[[], None]) -> Sighting:
        """Raise TransientError if the outcome stays unknown. The job then stays open, for a later task to find."""
        effect = self._submit(stage_inputs)
        if effect.state is not State.APPLIED:
            return Sighting(JobStatus.REFUSED, effect.note)
        while True:
            try:
                seen = self._runner.look() or Sighting(JobStatus.LOST, "It was submitted, and has since been deleted.")
            except FullcountError as error:
                self._bear(str(error))
                continue
            if seen.status is not JobStatus.UNFINISHED:
                return seen
            self._silences = 0
            time.sleep(self._poll_seconds)

    def _submit(self, stage_inputs: Callable[[], None]) -> Effect:
        """Return the submission once it is applied, or refused for good."""
        effect = intend(self._ledger, self._job.submission)
        if effect.state is State.INTENDED:
            try:
                stage_inputs()
            except OSError as error:
                effect = conclude(self._ledger, effect, State.REFUSED, f"Its inputs cannot be staged: {error}")
        while effect.state not in (State.APPLIED, State.REFUSED):
            self._was_refused, self._failed_look = False, ""
            step = settle if effect.state is State.UNKNOWN else carry_out
            effect = step(self._ledger, effect, self._driver)
            if effect.state is State.NOT_APPLIED:
                effect = self._after_it_did_not_start(effect)
            elif effect.state is State.UNKNOWN:
                self._bear(self._failed_look) if self._failed_look else time.sleep(self._poll_seconds)
        self._silences = 0
        return effect

    def _after_it_did_not_start(self, effect: Effect) -> Effect:
        """Only the service's own word closes a submission. One that just went missing is sent again under its id."""
        if not self._was_refused and classify(effect.note, self._spec.errors) is not ErrorClass.CAPACITY:
            self._bear(effect.note)
            return effect
        effect = settle(self._ledger, effect, self._driver)  # an earlier call may have arrived late
        if self._failed_look:
            self._bear(self._failed_look)
        elif effect.state is State.NOT_APPLIED:
            return conclude(self._ledger, effect, State.REFUSED, effect.note)
        return effect

    def _apply(self, effect: Effect) -> None:
        try:
            if effect.strays <= 1:  # no other call is unaccounted for
                self._require_sight()
            self._runner.submit()
        except NotApplied:
            self._was_refused = True
            raise

    def _require_sight(self) -> None:
        """Start no job that could not be followed. A wrong address is then a plain refusal, and leaves no doubt."""
        try:
            self._runner.look()
        except FullcountError as error:
            raise NotApplied(str(error)) from None

    def _observe(self, _: Effect) -> Values | None:
        try:
            return {"job_id": self._job.id} if self._runner.look() else None
        except Exception as error:
            self._failed_look = str(error) or type(error).__name__
            raise

    def _bear(self, error: str) -> None:
        """Wait out a call that told nothing, or give up for now."""
        self._silences += 1
        if self._silences >= max(self._spec.retry.attempts, 2):
            raise TransientError(
                f"The outcome of job {self._job.id} on {self._job.target} is unknown: {error.rstrip('.')}. "
                "No other job is started in its place. The next run looks for it again; `fullcount jobs` lists it."
            )
        time.sleep(self._spec.retry.delay(self._silences))
