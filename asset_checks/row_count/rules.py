"""The rules of the `row_count` check that need no history. Each takes figures and returns its problems."""

from fullcount.project.dataset import RowRule
from fullcount.records import ROW_COUNT, SCHEMA, Problem
from fullcount.wording import counted


def rows_not_conserved(records: int, rows: int, set_aside: int) -> list[Problem]:
    """`set_aside` are the records that were skipped, quarantined or rejected, each for a named reason."""
    if records == rows + set_aside:
        return []
    message = (
        f"The files have {counted(records, 'record')}, but {rows:,} were stored and {set_aside:,} set aside. "
        "fullcount could not account for the difference, so it publishes none of them."
    )
    return [Problem(ROW_COUNT, message)]


def too_few_rows(rows: int, least: int) -> list[Problem]:
    if rows >= least:
        return []
    message = "It has no rows." if least == 1 else f"It has {counted(rows, 'row')}, and `min_rows` is {least:,}."
    return [Problem(ROW_COUNT, message, acceptable=True)]


def too_many_bad_rows(bad: int, total: int, allowance: float) -> list[Problem]:
    if not bad or bad / total <= allowance:
        return []
    return [Problem(SCHEMA, f"{bad:,} of {total:,} rows are bad, and `bad_rows` allows {allowance * 100:g}%.")]


def rule_broken(rule: RowRule, name: str, rows_in: int, rows_out: int) -> list[Problem]:
    figures = f"{counted(rows_in, 'row')} of {name} went in and {rows_out:,} came out"
    equal = rule.at_least == rule.at_most == 1
    share = rows_out / rows_in if rows_in else float("inf") if rows_out else 1
    if share < rule.at_least:
        wanted = "as many" if equal else f"at least {rule.at_least * 100:g}%"
        message = f"{figures}, where {wanted} should. Look for a join or a filter that drops rows."
    elif rule.at_most is not None and share > rule.at_most:
        wanted = "as many" if equal else f"at most {rule.at_most * 100:g}%"
        message = f"{figures}, where {wanted} should. Look for a join on a key that repeats."
    else:
        return []
    return [Problem(ROW_COUNT, message, acceptable=True)]
