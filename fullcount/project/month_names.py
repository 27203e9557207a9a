"""The names of the months, as file names in widely used languages spell them."""

import unicodedata
from functools import cache

_LANGUAGES = (
    "january february march april may june july august september october november december",
    "januar februar marz april mai juni juli august september oktober november dezember",
    "janner feber maerz april mai juni juli august september oktober november dezember",
    "janvier fevrier mars avril mai juin juillet aout septembre octobre novembre decembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "janeiro fevereiro marco abril maio junho julho agosto setembro outubro novembro dezembro",
    "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    "januari februari maart april mei juni juli augustus september oktober november december",
    "januari februari marts april maj juni juli augusti setiembre oktober november desember",
    "januari februari maret april mei juni juli agustus september oktober november desember",
    "jan feb mrz apr mai jun jul aug sep okt nov dez",
    "jan feb mrt apr mei jun jul aug sep okt nov dec",
    "styczen luty marzec kwiecien maj czerwiec lipiec sierpien wrzesien pazdziernik listopad grudzien",
    "ocak subat mart nisan mayis haziran temmuz agustos eylul ekim kasim aralik",
    "январь февраль март апрель май июнь июль август сентябрь октябрь ноябрь декабрь",
    "января февраля марта апреля мая июня июля августа сентября октября ноября декабря",
)


def month_named(word: str) -> int | None:
    """Return the number of the month with this name or abbreviation, whatever its case and accents."""
    return _months().get(_plain(word))


def _plain(word: str) -> str:
    letters = unicodedata.normalize("NFD", word.upper().lower())  # by way of capitals, for the dotless i
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


@cache
def _months() -> dict[str, int]:
    meanings: dict[str, set[int]] = {}
    for language in _LANGUAGES:
        for month, name in enumerate(_plain(language).split(), 1):
            for spelling in (name[:3], name[:4], name):
                meanings.setdefault(spelling, set()).add(month)
    return {spelling: min(months) for spelling, months in meanings.items() if len(months) == 1}
