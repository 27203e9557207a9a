"""The words in a column's label, which hint at what it holds."""

import re
import unicodedata


def words_of(label: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label)
    return re.findall(r"[^\W\d_]+|\d+|[%$€£¥#<>+]", unaccented(spaced).casefold())


def mentions(label: str, words: frozenset[str]) -> bool:
    """Japanese and Chinese have no spaces, so there a word may be the end of a longer one."""
    own = words_of(label)
    return not words.isdisjoint(own) or any(x.endswith(word) for word in words if not word.isascii() for x in own)


def word_list(text: str) -> frozenset[str]:
    return frozenset(words_of(text))


def unaccented(text: str) -> str:
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)))
