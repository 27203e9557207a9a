"""When an effect is a new one, and when it may be sent."""

from sqlalchemy import ColumnElement

from fullcount.edges.waits import RESEND, WAIT, Ruling
from fullcount.effects.journal import effects_where
from fullcount.effects.model import DECLARED, Effect, State
from fullcount.freshness.phrases import local_time
from fullcount.ledger.attempts import newest_first
from fullcount.ledger.tables import effects
from fullcount.project.edges import ANYONE, Wait
from fullcount.records import Attempt, Status
from fullcount.wording import label
from orchestration_assets.protocol.permission import Permission

_MAY_HAVE_LANDED = (State.APPLIED, State.UNKNOWN, State.COMPENSATED)


class EffectPermission(Permission):
    def work_key(self, draft: Attempt) -> str:
        """An effect is repeated only for other rows, so compare with the last one before anything else."""
        if earlier := self._earlier(draft):
            key = str(earlier[-1].change["key"])
            attempts = newest_first(self.site.ledger, draft.asset, draft.partition)
            made = next((attempt for attempt in attempts if (attempt.work_key or attempt.key) == key), None)
            if key == draft.key or (made and self.is_same_work(made, draft)):
                return key
        return super().work_key(draft)

    def is_same_work(self, before: Attempt, draft: Attempt) -> bool:
        from orchestration_assets.tasks.same_rows import read_the_same

        return read_the_same(self.site, self.asset, before, draft)

    def ruling(self, draft: Attempt, newest: Attempt | None) -> Ruling:
        earlier, key = self._earlier(draft), draft.work_key or draft.key
        if earlier and earlier[-1].change["key"] == key and earlier[-1].state is State.APPLIED:
            return Ruling({})  # nothing will be sent
        ruling = super().ruling(draft, newest)
        if ruling.status or not (again := self.leave_to_resend(draft.partition, key, earlier, newest)).status:
            return ruling
        return again

    def leave_to_resend(self, partition: str, key: str, earlier: list[Effect], newest: Attempt | None = None) -> Ruling:
        """What is sent at most once goes out a second time only on a person's word, given for that time."""
        sent = [effect for effect in earlier if effect.state in _MAY_HAVE_LANDED]
        if not (self.asset.may_ask and sent) or earlier[-1].change["key"] == key:
            return Ruling({})
        ruling = self.controls.rule(partition, f"{key} {len(earlier)}", newest, [Wait(approval=(ANYONE,))])
        if not ruling.status or ruling.note.startswith("Rejected"):
            return ruling
        target, when = label(self.asset.name, partition), local_time(sent[-1].called_at, self.site.project.zone)
        note = (
            f"What was sent on {when} is outdated, because its inputs have changed since. It is sent at most once. "
            f"To send it again: `fullcount approve {target}`. To leave it: `fullcount reject {target} --reason TEXT`."
        )
        return Ruling({WAIT: ruling.evidence[WAIT] | {RESEND: True}}, Status.WAITING, note)

    def _earlier(self, draft: Attempt) -> list[Effect]:
        return effects_where(self.site.ledger, *made_for(draft.asset, draft.partition))


def made_for(asset: str, partition: str) -> tuple[ColumnElement[bool], ...]:
    return effects.c.asset == asset, effects.c.partition == partition, effects.c.kind == DECLARED
