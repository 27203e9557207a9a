"""A cumulative or rolling delivery must have the rows that it shares with the one before it."""

from collections.abc import Iterable

from fullcount.periods import Calendar
from fullcount.project.delivery import Meaning
from fullcount.project.feed import Feed
from fullcount.records import ROW_COUNT, Attempt, Problem
from fullcount.store.local import Store
from fullcount.store.sql import identifier, parquet_scan, shared_connection
from fullcount.wording import counted, quoted


def rows_dropped(store: Store, feed: Feed, calendar: Calendar, before: Attempt, now: Attempt) -> list[Problem]:
    """Rows go by the feed's key, so that their other values may be corrected. Without one they must be equal."""
    old, new = before.result.artifact, now.result.artifact
    if not (old and new and store.holds(old.name) and store.holds(new.name)):
        return []
    shared = [name for name, kind in new.columns if (name, kind) in old.columns and name != feed.file_column]
    identity = feed.key or shared
    if not shared or not {*identity, *filter(None, [feed.delivery.date_column])} <= {*shared}:
        return []  # the earlier one has yet to follow an edit
    earlier, later = (parquet_scan([store.path(artifact.name)]) for artifact in (old, new))
    periods = calendar.period_of(before.partition), calendar.period_of(now.partition)
    with shared_connection(calendar.zone.key).cursor() as cursor:

        def lacking(names: Iterable[str], of: str, within: str) -> tuple[int, str]:
            columns = ", ".join(map(identifier, names))
            rows = f"SELECT {columns} FROM {of} EXCEPT ALL SELECT {columns} FROM {within}"
            ((count, example),) = cursor.execute(
                f"SELECT count(*), min(concat_ws(', ', {columns})) FROM ({rows})"
            ).fetchall()
            return count, example

        if feed.delivery.kind is Meaning.ROLLING:
            dates = identifier(feed.delivery.date_column or "")
            # A few stray old rows do not make the window longer.
            start = f"""
                SELECT min(first) FROM (
                    SELECT min({dates}) AS first FROM {earlier} GROUP BY date_trunc('{calendar.cadence}', {dates})
                    QUALIFY 4 * count(*) >= median(count(*)) OVER ())"""
            moved = f"INTERVAL {periods[1] - periods[0]} {calendar.cadence}"
            earlier = f"(FROM {earlier} WHERE {dates} >= ({start}) + {moved})"
        elif feed.delivery.resets.may_fall_between(calendar, *periods):
            in_both = now.result.rows_out - lacking(shared, later, earlier)[0]
            if not in_both or 2 * in_both < min(now.result.rows_out, before.result.rows_out):
                return []  # it has begun again
        count, example = lacking(identity, earlier, later)
    if count <= feed.history.tolerance * before.result.rows_out:
        return []
    which = "in the time that both cover" if feed.delivery.kind is Meaning.ROLLING else "though each adds to the last"
    advice = "" if feed.key else " If their values were only corrected, declare the feed's `key`."
    if count == before.result.rows_out and feed.delivery.kind is Meaning.CUMULATIVE:
        advice = " If it rightly begins again here, set `resets` under `delivery`."
    message = (
        f"It lacks {counted(count, 'row')} that {before.partition} has, {which}. One is {quoted(example)}.{advice}"
    )
    return [Problem(ROW_COUNT, message, acceptable=True)]
