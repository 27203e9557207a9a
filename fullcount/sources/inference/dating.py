"""The way of reading a date that explains a folder's names best, judged by all of them together."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from fullcount.sources.inference.cadence import Rhythm, is_hourly, rhythm_of
from fullcount.sources.inference.name_dates import ORDERS, Stated, times_stated

_FURTHEST_AHEAD = timedelta(days=366)
_CLEARLY_MORE_REGULAR = 1.5
_MOST_PARTS = 12  # numbers that count up to fewer than this on each day number parts, and are not hours


@dataclass(frozen=True)
class Dating:
    """One way of reading the names, and the paths that can be read so."""

    order: str
    depth: int  # where the date starts: 0 in the name, -1 in its folder, and so on
    position: int  # among the dates there that are written in this order
    stated: dict[str, Stated]

    @cached_property
    def times(self) -> set[datetime]:
        return {stated.time for stated in self.stated.values()}

    @cached_property
    def rhythm(self) -> Rhythm:
        return rhythm_of(self.times, self.order.replace("B", "m"))


def all_datings(paths: Sequence[str], now: datetime) -> list[Dating]:
    found: dict[tuple[str, int, int], dict[str, Stated]] = {}
    for path in paths:
        seen: Counter[tuple[str, int]] = Counter()
        for stated in times_stated(path):
            place = stated.order, -path[len(stated.before) :].count("/")
            if stated.time < now + _FURTHEST_AHEAD:
                found.setdefault((*place, seen[place]), {})[path] = stated
            seen[place] += 1
    alike = Counter(map(shape_of, paths))
    return [dating for key, stated in found.items() if _is_credible(dating := Dating(*key, stated), alike)]


def best_datings(datings: Sequence[Dating], among: set[str]) -> list[Dating]:
    """Return the best for these paths. Any after the first read the same digits as other dates, and fit as well."""

    def merit(dating: Dating) -> tuple[int, bool, bool, int, int, int, int]:
        times = {stated.time for path, stated in dating.stated.items() if path in among}
        order = dating.order.removesuffix("H")
        plainness = len(times), "Y" in order, "d" in order
        return *plainness, dating.depth, -ORDERS.index(order), len(dating.order), -dating.position

    ranked = sorted((dating for dating in datings if among & dating.stated.keys()), key=merit, reverse=True)
    if not ranked:
        return []
    rivals = [dating for dating in ranked if merit(dating)[0] == merit(ranked[0])[0] and _is_rival(dating, ranked[0])]
    most = max(dating.rhythm.regularity for dating in rivals)
    rivals = [dating for dating in rivals if dating.rhythm.regularity * _CLEARLY_MORE_REGULAR > most]
    # Where dots part the numbers, the month never comes first.
    return [one for one in rivals if not next(iter(one.stated.values())).spelling.startswith("%m.")] or rivals


def peers_of(best: Dating, datings: Sequence[Dating]) -> list[Dating]:
    """Return this dating, and those that read another date in the same paths, such as the day of export."""
    path = next(iter(best.stated))
    return [
        best,
        *(
            dating
            for dating in datings
            if (dating.order, dating.stated.keys(), len(dating.times))
            == (best.order, best.stated.keys(), len(best.times))
            and dating.stated[path].time != best.stated[path].time
        ),
    ]


def _is_rival(dating: Dating, best: Dating) -> bool:
    path, stated = next(iter(best.stated.items()))
    other = dating.stated.get(path)
    is_same_text = other is not None and (other.before, other.after) == (stated.before, stated.after)
    return is_same_text and sorted(dating.order) == sorted(best.order)


def _is_credible(dating: Dating, alike: Counter[str]) -> bool:
    """Serial numbers can pass for dates by chance, but then many names of the same shape do not."""
    if dating.order.endswith("H") and not _states_hours(dating):
        return False
    if (
        any(stated.spelling == "%s" for stated in dating.stated.values())
        and len({t.replace(minute=0, second=0) for t in dating.times}) < 3
    ):
        return False
    if len(dating.order) == 2 and all(_may_be_no_date(path, stated, dating) for path, stated in dating.stated.items()):
        return False
    share = len(dating.stated) / sum(alike[shape] for shape in set(map(shape_of, dating.stated)))
    if "Y" in dating.order:
        return share > 0.5
    return share > 0.8 and dating.rhythm.regularity > 0.2 and (len(dating.times) > 2 or len(dating.order) > 2)


def _may_be_no_date(path: str, stated: Stated, dating: Dating) -> bool:
    """What stands beside a year may be the next year (2011-12), a version (2019_2) or a plain word (list_2019)."""
    text = path[len(stated.before) : len(path) - len(stated.after)]
    if "B" in dating.order:
        is_sure = re.search(r"(?i)[^\W\d_]{5}|jan|feb|mar(?!t)|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz]", text)
        return not is_sure and len({time.month for time in dating.times}) == 1
    if not (numbers := re.fullmatch(r"(\d+)[-_. ](\d+)", text)):
        return False
    is_unusual = "V" in dating.order or len(numbers[0]) < len("2019_02")
    return (int(numbers[1]) + 1) % 100 == int(numbers[2]) or (is_unusual and len(dating.times) < 3)


def _states_hours(dating: Dating) -> bool:
    if not is_hourly(dating.times):
        return False
    hours = {time.hour for time in dating.times}
    one = next(iter(dating.stated.values()))
    is_marked = re.search(r"(?i)(t|hour=|hr=|%d)%H$|%s", one.spelling) or re.match(r"[-_:.]?00|[hHzZ時]", one.after)
    if not is_marked and re.search(r"/.*[^\W\d_].*%H$", one.spelling.rpartition("%d")[2]):
        return bool(re.match(r"[-_:.]?\d\d", one.after))  # part-13 or store_07 in a dated folder
    return bool(is_marked) or not (min(hours) <= 1 and max(hours) <= len(hours) < _MOST_PARTS)


def shape_of(path: str) -> str:
    return re.sub(r"\d+", "0", path)
