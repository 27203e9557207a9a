"""Write the `files` pattern that takes in a feed's files, and those still to come, but not their neighbours."""

import re
from collections.abc import Collection, Iterator, Mapping
from os.path import commonprefix

from fullcount.project.file_pattern import FilePattern, escaped
from fullcount.project.month_names import month_named
from fullcount.sources.inference.name_dates import Stated

_EXTENSION = re.compile(r"(\.[A-Za-z][A-Za-z0-9]{0,6})?(\.(gz|gzip|zip|bz2|xz|zst))?$", re.IGNORECASE)
_TOKEN = re.compile(r"\\.|[^\W\d_]+|\d+|.", re.DOTALL)
# A time of export, a second date or a long serial number: the next file will have another.
_PASSING = re.compile(r"\d\d(?:[-_:.h]\d\d(?!\d)){1,2}|\d{4,}")
_MOST_CHOICES = 12


def split_extension(name: str) -> tuple[str, str]:
    extension = next(_EXTENSION.finditer(name))[0]
    return name.removesuffix(extension), extension


def family_of(stated: Stated) -> tuple[str, str]:
    """Return patterns for the text before and after the date that all of one series of files share."""
    *folders, name = escaped(stated.before).split("/")
    years = "|".join(str(stated.time.year + step) for step in (-1, 0, 1))
    echo = re.compile(rf"(?<!\d)(?:{years})[\d_.-]*(?<![_.-])|(?<![^=])\d{{1,2}}$")
    folders = ["*" if month_named(folder) == stated.time.month else echo.sub("*", folder) for folder in folders]
    after = _PASSING.sub("*", escaped(split_extension(stated.after)[0]))
    after = re.sub(r"^\d+|^([-_:.])\d\d(?!\d)" if stated.order.endswith("H") else r"^\d+()", r"\1*", after)  # minutes
    return "/".join([*folders, name]), re.sub(r"\*(?:[-_:.T ]*\*)+", "*", after)


def dated_pattern(wanted: Mapping[str, Stated], unwanted: Collection[str]) -> str:
    befores, afters = zip(*map(family_of, wanted.values()), strict=True)
    spellings = "|".join(dict.fromkeys(stated.spelling for stated in wanted.values()))
    stems = [f"{before}{{date:{spellings}}}{after}" for before in _covers(befores) for after in _covers(afters)]
    return _fittest(stems, wanted, unwanted)


def undated_pattern(wanted: Collection[str], unwanted: Collection[str]) -> str:
    if len(wanted) == 1:
        return escaped(next(iter(wanted)))
    return _fittest([*_covers([escaped(split_extension(path)[0]) for path in wanted])], wanted, unwanted)


def _fittest(stems: list[str], wanted: Collection[str], unwanted: Collection[str]) -> str:
    """Return the widest of the patterns that go wrong on the fewest paths."""
    extensions = sorted({split_extension(path)[1] for path in wanted})
    exact = extensions[0] if len(extensions) == 1 else _choice(extensions)
    # With no date in it, a pattern that ends in .* could take in almost anything.
    endings = (".*", exact) if "{date:" in stems[0] else (exact,)
    patterns = [re.sub(r"(?<!\\)\*\*(?!/)", "*", stem + ending) for stem in stems for ending in endings]

    def errors(text: str) -> tuple[int, int]:
        match = FilePattern(text).match
        return sum(not match(path) for path in wanted), sum(bool(match(path)) for path in unwanted)

    return min(patterns, key=errors)


def _covers(texts: Collection[str]) -> Iterator[str]:
    """Yield patterns that match all the texts: one with wildcards, then one that lists them."""
    paths = [text.split("/") for text in sorted(set(texts))]
    if len(set(map(len, paths))) > 1:
        yield "**/" + _generalised({path[-1] for path in paths})
        return
    levels = [set(level) for level in zip(*paths, strict=True)]
    yield "/".join(map(_generalised, levels))
    yield "/".join(_choice(level) if 1 < len(level) <= _MOST_CHOICES else _generalised(level) for level in levels)


def _generalised(names: set[str]) -> str:
    if len(names) == 1:
        return next(iter(names))
    head, _, tail = _split(names)
    return re.sub(r"(?<!\\)\*+", "*", f"{head}*{tail}")


def _choice(texts: Collection[str]) -> str:
    head, middles, tail = _split(texts)
    return head + "{" + ",".join(middle.replace(",", r"\,") for middle in middles) + "}" + tail


def _split(texts: Collection[str]) -> tuple[str, list[str], str]:
    """Return how the texts all begin, what differs, and how they all end, never cutting a word or a number."""
    tokens = [_TOKEN.findall(text) for text in sorted(texts)]
    head = commonprefix(tokens)  # noqa: RUF071
    tail = commonprefix([text[len(head) :][::-1] for text in tokens])[::-1]  # noqa: RUF071
    return "".join(head), ["".join(text[len(head) : len(text) - len(tail)]) for text in tokens], "".join(tail)
