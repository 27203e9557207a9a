"""Where a table's header is, and how its rows join into labels, going only by the kinds down the columns."""

import re
from collections.abc import Container, Sequence
from itertools import groupby, pairwise, takewhile, tee
from typing import NamedTuple

from fullcount.project.columns import folded
from fullcount.sources.readers.kinds import (
    FIGURES,
    Kind,
    Profile,
    Row,
    cell_at,
    filled,
    has_digit,
    has_figure,
    is_prose,
    kind_of,
    numbers_columns,
)
from fullcount.sources.readers.limits import MOST_HEADER_ROWS, MOST_TITLE_LINES

_UNIT = re.compile(
    r"(?i)[(\[].*[)\]]|\S{0,4}[°%µ/]\S{0,4}|deg\w*|utc|[kmcμ]?[mgswlj]|[km]wh?|hpa|pp[mb]|eur|usd|gbp|[$€£]|#\S*|:?[-=]+:?"
)
_NO_VALUE = ("NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "\\N", "-")
_YEARS = range(1900, 2100)
_JUDGED_ROWS = 40


class Merge(NamedTuple):
    """Merged cells of a sheet, counted from 0."""

    top: int
    left: int
    bottom: int
    right: int


class Block(NamedTuple):
    """The rows of a header, as indexes, and the labels that they give."""

    top: int
    bottom: int
    labels: list[str]
    has_units_row: bool = False  # below them
    is_doubtful: bool = False  # the top may as well be data, or a title


def joined(rows: Sequence[Row], top: int, bottom: int, merges: Sequence[Merge] = ()) -> list[str]:
    """Join each column's cells from the top down. A cell also heads the columns that it spans."""
    if top == bottom:
        return list(rows[top])
    width = max(map(len, rows[top : bottom + 1]))
    grid = [[" ".join(cell_at(row, at).split()) for at in range(width)] for row in rows[top : bottom + 1]]
    for level, row in enumerate(grid[:-1]):
        spans = [merge for merge in merges if merge.top <= top + level <= merge.bottom and merge.right > merge.left]
        for at in range(1, width):
            if spans:
                is_spanned = any(merge.left < at <= merge.right for merge in spans)
            else:  # text has no merges, so a group's label is followed by gaps
                is_sibling = all(upper[at] == upper[at - 1] for upper in grid[:level])
                is_group = any(lower[at - 1] not in ("", row[at - 1]) for lower in grid[level + 1 :])
                is_spanned = is_sibling and is_group and any(lower[at] for lower in grid[level + 1 :])
            row[at] = row[at] or (row[at - 1] if is_spanned else "")
    return [" ".join(text for text, _ in groupby(filter(None, column))) for column in zip(*grid, strict=True)]


def is_merged_in(at: int, row: Row, merges: Sequence[Merge], profile: Profile) -> bool:
    """Say whether a row is merged with the one above it, and is no data."""
    return _is_merged_upwards(at, merges) and (not profile.fits(row) or counts_up(row, profile))


def _is_merged_upwards(at: int, merges: Sequence[Merge]) -> bool:
    return any(merge.top < at <= merge.bottom < merge.top + MOST_HEADER_ROWS for merge in merges)


def counts_up(row: Row, profile: Profile) -> bool:
    """Say whether the row's figures are labels: years or steps, unlike the figures below them."""
    columns = sorted(profile.fits(row))
    if not columns or not all(re.fullmatch(r"\d{1,9}(\.\d+)?", row[at].strip()) for at in columns):
        return False
    numbers = [float(row[at]) for at in columns]
    others = [other for other in profile.rows if other is not row]
    below = [[float(c) for at in columns if re.fullmatch(r"\d{1,9}(\.\d+)?", c := cell_at(r, at))] for r in others]
    if all(number in _YEARS for number in numbers):
        near = range(1000, 3000) if len(numbers) == 1 else _YEARS
        if not any(number in near for figures in below for number in figures[:1]):
            return True
    is_rising = [len(figures) > 1 and all(a < b for a, b in pairwise(figures)) for figures in (numbers, *below)]
    is_named = len(filled(row)) > len(columns) or profile.lacks_lead(row)
    is_even = len({round(later - number, 6) for number, later in pairwise(numbers)}) == 1
    is_long = len(numbers) > (2 if is_named and is_even else 5) or (profile.lacks_lead(row) and is_even)
    return is_rising[0] and is_long and (2 * sum(is_rising[1:]) < len(below) if is_even else not any(is_rising[1:]))


def continues(labels: Row, row: Row, profile: Profile, is_recurring: bool = False) -> bool:
    """Say whether a row below the labels is more of the header. One sign is not enough, as data has odd rows too."""
    if numbers_columns(row):  # 1, 2, 3 may as well be data, unless it stands above much that is no number
        has_names = any(len(cells) > 2 and not has_digit("".join(cells)) for cells in profile.columns.values())
        return row[0].strip() == "(1)" or (len(row) > 3 and has_names)
    names = [folded(cell_at(labels, at)[:1000]) for at in range(max(len(labels), len(row)))]
    fills_gap = any(
        not names[at] or names[at] in names[at - 1 : at] + names[at + 1 : at + 2]
        for at in filled(row)
        if at != profile.first
    )
    if profile.fits(row) or (has_figure(row) and not fills_gap):
        return fills_gap and counts_up(row, profile)
    clashes = profile.clashes(row)
    signs = fills_gap + profile.lacks_lead(row)
    words = len({row[at].strip() for at in clashes})
    if not clashes or not (fills_gap or (signs and words > 1) or 2 * len(clashes) > len(profile.figures)):
        return not has_figure(row) and profile.lacks_lead(row) and (fills_gap or _are_units(row))
    return signs + words + ((is_recurring and words == len(clashes)) or _are_units(row) or _are_codes(labels, row)) >= 2


def likely_header(
    rows: Sequence[Row], merges: Sequence[Merge] = (), recurring: Container[Row] = (), top: int | None = None
) -> Block | None:
    """Return the labels above the first sure row of data, or None if there are no rows.

    `recurring` are rows that another file has too, and `top` is the header's first row, if that is declared.
    """
    used = [at for at, row in enumerate(rows) if at >= (top or 0) and "".join(row).strip() and row[0][:4] != "sep="]
    if not used:
        return None
    profile = _profile_of([rows[at] for at in used])

    def last_from(start: int) -> int:
        bottom = start
        for at in used[used.index(start) + 1 :][: MOST_HEADER_ROWS - 1]:
            labels, is_recurring = joined(rows, start, bottom, merges), tuple(rows[at]) in recurring
            if not (is_merged_in(at, rows[at], merges, profile) or continues(labels, rows[at], profile, is_recurring)):
                break
            bottom = at
        return bottom

    if top is not None:
        return Block(used[0], bottom := last_from(used[0]), joined(rows, used[0], bottom, merges))
    tops = (at for at in used if at <= MOST_TITLE_LINES)
    wide, again = tee(at for at in tops if len(profile.used) == 1 or not _is_title(rows[at], profile))
    for start in wide:
        if _may_be_labels(rows[start], profile):
            after = used.index(last_from(start)) + 1
            block, below = _fewest_rows(rows, used[:after][-MOST_HEADER_ROWS:], profile, merges), used[after:]
            rival = (
                _rival_below(rows, block, below, profile, recurring) if _labels_most(block.labels, profile) else True
            )
            if not rival:
                return block._replace(is_doubtful=rival is False or _looks_like_its_cells(rows, block, below, profile))
    first = next((at for at in again if _labels_most(rows[at], profile)), used[0])
    if (
        first
        and rows[first - 1][:1]
        and rows[first - 1][0].startswith("# ")
        and len(rows[first - 1]) == len(rows[first])
    ):
        first -= 1  # the labels are written as a comment
    # A word that leads figures may be a row's name, where other rows have dates.
    is_led = bool(profile.fits(rows[first])) and profile.first in profile.figures
    return Block(first, first, list(rows[first]), is_doubtful=len(profile.clashes(rows[first])) <= is_led)


def table_among(titles: Sequence[Row]) -> int | None:
    """Return where the lines above a header hold a table of their own. Pairs of a name and a value are none."""
    for is_prosaic, group in groupby(enumerate(titles), lambda entry: is_prose(entry[1]) or not filled(entry[1])):
        (at, labels), *rest = group
        if is_prosaic or has_figure(labels) or labels[filled(labels)[0]].rstrip().endswith(":"):
            continue
        profile = Profile([row for _, row in rest if filled(row)[0] <= filled(labels)[0] and row[0] != labels[0]])
        is_typed = any(map(profile.is_pure, profile.figures)) and not any(map(profile.clashes, profile.rows))
        if (len(filled(labels)) > 2) + (len(profile.rows) > 1) + is_typed >= 2:
            return at
    return None


def _profile_of(rows: list[Row]) -> Profile:
    """Go by the later rows, without the notes that may end them."""
    again = [row for row in rows[:MOST_HEADER_ROWS] if not has_figure(row) and rows.count(row) > 1]
    rows = [row for row in rows if row not in again] or rows  # the header of each page
    wide = [row for row in rows if not is_prose(row) or has_figure(row[:1])]
    rows = wide if len(wide) > 1 or (wide and not has_figure(wide[0]) and wide[0] in (rows[0], rows[-1])) else rows
    with_figures = [at for at, row in enumerate(rows) if has_figure(row)]
    if 4 * len(with_figures) >= len(rows):
        rows = rows[with_figures[0] : with_figures[-1] + 1]
    later = rows[len(rows) // 2 :] if len(rows) > 2 or not with_figures else rows[-1:]
    return Profile(later[:: len(later) // _JUDGED_ROWS + 1])


def _is_title(row: Row, profile: Profile) -> bool:
    if len(filled(row)) == 1:
        return filled(row)[0] <= profile.first
    # A space after each separator may be the file's way.
    return is_prose(row) and (row[0].startswith("# ") or not all(map(is_prose, profile.rows)))


def _may_be_labels(row: Row, profile: Profile) -> bool:
    fits = profile.fits(row)
    has_time = any(profile.figures[at] is Kind.TIME for at in fits)
    return not fits or counts_up(row, profile) or (len(profile.clashes(row)) > len(fits) and not has_time)


def _unlabelled(labels: Row, profile: Profile) -> set[int]:
    """The first column often has no label."""
    return set(sorted(profile.used)[1:] or profile.used) - set(filled(labels))


def _labels_most(labels: Row, profile: Profile) -> bool:
    return 2 * len(_unlabelled(labels, profile)) < len(profile.used)


def _rival_below(
    rows: Sequence[Row], block: Block, below: list[int], profile: Profile, recurring: Container[Row]
) -> bool | None:
    """Look for whole labels before the first sure row of data. Return whether they surely make the block a title."""

    def is_unsure(at: int) -> bool:
        row = rows[at]
        return not profile.fits(row) or bool(profile.clashes(row)) or profile.lacks_lead(row) or counts_up(row, profile)

    for at in takewhile(is_unsure, below[: MOST_TITLE_LINES if profile.figures else 1]):
        row, between = rows[at], rows[block.bottom + block.has_units_row + 1 : at]
        if _unlabelled(row, profile) or not _may_be_labels(row, profile):
            continue
        is_apart = not all(cell_at(other, profile.first) for other in between)
        is_misfit = len(block.labels) < len(row) or len(filled(block.labels)) > len(row)
        has_gaps = bool(_unlabelled(block.labels, profile))
        if clashes := len(profile.clashes(row)) or 2 * counts_up(row, profile):
            is_one_title = len(profile.used) == 1 and " " in "".join(block.labels).strip()
            if is_apart or is_misfit or has_gaps or is_one_title or between:
                return is_apart or is_misfit or has_gaps or is_one_title or clashes > 1 or tuple(row) in recurring
        elif (is_apart and (is_misfit or has_gaps)) or len(block.labels) < len(row):
            return (not profile.figures and len(row) == len(rows[below[-1]]) and len(below) > 1) or None
    return None


def _looks_like_its_cells(rows: Sequence[Row], block: Block, below: list[int], profile: Profile) -> bool:
    """Labels must look unlike the cells below them: neither like missing figures, nor like the other words."""
    if profile.figures or not below:
        return bool(below) and all(cell_at(block.labels, at) in _NO_VALUE for at in profile.figures)
    data = [rows[at] for at in below[:_JUDGED_ROWS] if list(rows[at]) != block.labels]
    for at in filled(block.labels):
        label, cells = block.labels[at].strip(), [cell_at(row, at) for row in data]
        is_code = bool(re.search(r"\d\d|@", label)) and all(_form(cell) == _form(label) for cell in cells)
        if data and ((label in cells and all(cells)) or is_code or (len(profile.used) == 1 and "  " in label)):
            return True
    is_lone_title = len(profile.used) == 1 and below[0] > block.bottom + 1 and len(below) > below[-1] - below[0] > 0
    return is_lone_title or bool(_unlabelled(block.labels, profile) and not _unlabelled(rows[below[0]], profile))


def _fewest_rows(rows: Sequence[Row], above: list[int], profile: Profile, merges: Sequence[Merge]) -> Block:
    """Take the last of these rows, and as many above it as it needs to give each column a label of its own."""
    bottom = above[-1]
    upper = rows[above[-2]] if len(above) > 1 else []
    names = {folded(cell[:1000]) for cell in upper if cell.strip()}
    is_whole = len(names) == len(filled(upper)) > 1 and profile.used.union(filled(rows[bottom])) <= set(filled(upper))
    is_whole = is_whole and above[-2] == bottom - 1 and not has_figure(upper)
    if is_whole and _are_units(rows[bottom]) and not _are_units(upper):
        return Block(bottom - 1, bottom - 1, list(upper), has_units_row=True)
    best, most = Block(bottom, bottom, list(rows[bottom])), 0
    for top in reversed(above):
        is_merged = _is_merged_upwards(best.top, merges)
        if top < bottom and not is_merged and (_is_title(rows[top], profile) or _are_codes(rows[top], rows[bottom])):
            break
        labels = joined(rows, top, bottom, merges)
        distinct = len({cell_at(labels, at) for at in profile.used | set(filled(rows[bottom]))} - {""})
        is_adjacent = all(map(filled, rows[top : best.top])) or not has_figure(rows[top])
        # A row that labels each of several columns is no title.
        is_whole = len(filled(rows[top])) == len(filled(labels)) == len(rows[bottom]) > 2
        is_whole = is_whole and all(filled(row) and not has_figure(row) for row in rows[top:bottom])
        if is_merged or is_whole or (distinct > most and is_adjacent and _heads(rows[top], best.labels, profile)):
            best, most = Block(top, bottom, labels), distinct
    return best


def _heads(row: Row, labels: Row, profile: Profile) -> bool:
    """A title beside a date is no part of the labels, though it would name a first column that has none."""
    return list(row) == labels or not any(kind_of(cell) in FIGURES for cell in row if cell_at(row, profile.first))


def _are_units(row: Row) -> bool:
    units = sum(bool(_UNIT.fullmatch(cell.strip())) for cell in row if cell.strip().lower() != "n/a")
    return numbers_columns(row) or (units > 0 and 3 * (units + len(row) - len(filled(row))) > len(row) > 1)


def _are_codes(upper: Row, row: Row) -> bool:
    """Say whether the upper row gives each field a name for programs, and the lower one for people."""
    is_coded = all(re.fullmatch(r"\w+", cell) for cell in upper) and sum("_" in cell for cell in upper) > 1
    return is_coded and all(cell.strip() and "_" not in cell and not cell[0].isdigit() for cell in row[1:])


def _form(cell: str) -> str:
    return re.sub(r"[^\W\d_]+", "a", re.sub(r"\d+", "0", cell[:200]))
