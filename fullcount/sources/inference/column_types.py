"""Choose a column's type from what all the files show. Text is the choice that loses nothing."""

from collections import ChainMap, Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from fullcount.project.columns import NUMBER_TYPES, TIME_TYPES, Column, ColumnType
from fullcount.project.reading import DateOrder, Reading
from fullcount.sources.inference.evidence import DATE, FLOAT, KINDS, OPTIONS, Evidence
from fullcount.sources.inference.labels import mentions, word_list, words_of
from fullcount.sources.inference.stated_dates import NEAR_DAYS
from fullcount.wording import quoted

TEXT = Column(type=ColumnType.TEXT)
_SCALES = (9, 18)  # with more places, a number is the result of a division, and never was exact
# Today's codes may all lack the leading zero that tomorrow's has.
CODE_WORDS = word_list("""
    code cod codigo codice kod kode zip zipcode postcode postal plz cep fips insee ibge istat teryt ags phone
    telephone tel isbn ean gtin upc sku cpf cnpj siren siret iban コード
""")
# Such a figure may have been whole so far by chance.
_MEASURE_WORDS = word_list("""
    price amount cost rate ratio share percent percentage pct % avg average mean temp temperature weight lat latitude
    lon longitude preis betrag prix montant taux precio importe tasa preco prezzo
""")
_BIRTH_WORDS = word_list("""
    birth birthdate birthday born dob geburt geburtsdatum geburtstag naissance nacimiento nascimento nascita
""")
_NAMING_WORDS = word_list("id version ver release revision firmware section chapter clause versao versione")
_DATE_WORDS = word_list("""
    date day dt data datum fecha dia jour dato tanggal tarih ymd yyyymmdd 日付 年月日 日期
""")


@dataclass
class Choice:
    """A column as it will be declared."""

    column: Column
    evidence: Sequence[Evidence]  # in order of time
    remarks: list[str] = field(default_factory=list)
    question: str | None = None  # what only the user can settle

    def give_up(self, remark: str) -> None:
        self.column = self.column.but(type=ColumnType.TEXT, format=(), unit=())
        self.remarks.append(remark)

    def ask_for_century(self) -> None:
        advice = f"make it {_a(self)} with a `last_year`, the latest year that it can mean"
        self.question = f"has years of two digits that may lie in either century, so it is text. Please {advice}."
        self.give_up(f"ambiguous: {advice}")


def odd_files_allowed(files: int) -> int:
    """Return how many files can differ from the rest and still count as faulty deliveries, not as the feed's way."""
    return 0 if files < 5 else max(1, files // 25)


def choose_type(label: str, evidence: Sequence[Evidence], given_up: set[Column], options: Collection[str]) -> Choice:
    """`given_up` are the kinds that failed so often that later files were not tried, and `options` what is settled."""
    filled = [one for one in evidence if one.has_values]
    if not filled:
        return Choice(TEXT, evidence, ["no values so far"] if given_up != set(KINDS) else [])
    failures = [ChainMap(one.misfits, *(one.misfits_if.get(option, {}) for option in options)) for one in filled]
    misfits = {kind: [failed.get(kind) for failed in failures] for kind in KINDS if kind not in given_up}
    fitting = sorted((kind for kind in misfits if _fits(kind, misfits[kind])), key=lambda k: sum(map(bool, misfits[k])))
    if not fitting:
        return Choice(TEXT, evidence)
    kind = fitting[0]
    if kind.type not in NUMBER_TYPES:
        choice = Choice(kind, evidence)
        if mentions(label, _BIRTH_WORDS) and any(one.short_year for one in filled):
            choice.ask_for_century()
        return choice
    if DATE in fitting and not any(misfits[DATE]) and mentions(label, _DATE_WORDS):
        return Choice(DATE, evidence)
    if code := _not_written_back(label, filled):
        return Choice(TEXT, evidence, [f"as a number, {quoted(code)} would change"])
    if mentions(label, CODE_WORDS) or (kind is FLOAT and _NAMING_WORDS.intersection(words_of(label)[-1:])):
        return Choice(TEXT, evidence, ["a code, whose zeros matter"])
    if len(units := set().union(*(one.units for one in filled))) > 1:
        return Choice(TEXT, evidence, [f"amounts in {' and '.join(sorted(units))}"])
    if (places := _exact_places(filled)) is not None:
        return Choice(Column(type=ColumnType.DECIMAL, scale=places, unit=tuple(units)), evidence)
    is_written_with_fractions = sum(one.has_fraction for one in filled) * 2 > len(filled)
    return Choice(
        (FLOAT if is_written_with_fractions or mentions(label, _MEASURE_WORDS) else kind).but(unit=tuple(units)),
        evidence,
    )


def _exact_places(evidence: Sequence[Evidence]) -> int | None:
    """Return the scale for numbers that a float would round, or that Parquet holds as decimals."""
    scales = [one.stored.scale for one in evidence if one.stored and pa.types.is_decimal(one.stored)]
    if len(scales) == len(evidence):
        return max(scales) or None
    places = max((len(one.too_exact.partition(".")[2]) for one in evidence if one.too_exact), default=0)
    return next((scale for scale in _SCALES if 0 < places <= scale), None)


def _not_written_back(label: str, evidence: Sequence[Evidence]) -> str | None:
    """Return a value whose spelling means more than its number: 007, 1E2 among codes, or 1.10 beside 1.1 or 1.9."""
    codes = [one.code for one in evidence]
    if not any(one.has_large for one in evidence):
        codes += ["X" for one in evidence if "X" in one.markers]  # a tenth class or a chromosome, and no missing figure
    if not any(one.has_plain for one in evidence):
        codes += [one.bracketed for one in evidence]
    if mentions(label, _MEASURE_WORDS):
        return next(filter(None, codes), None)
    if not any(one.is_real for one in evidence):
        codes += [one.bare_exponent for one in evidence]
    if all(one.versions is not None for one in evidence):
        versions = sorted(text.split(".") for one in evidence for text in one.versions or () if "." in text)
        majors = {major for major, minor in versions if len(minor) == 1 and minor != "0"}
        codes += [f"{a}.{b}" for a, b in versions if a in majors and len(b) > 1 and b[-1] == "0"]
    return next(filter(None, codes), None)


def _fits(kind: Column, misfits: list[str | None]) -> bool:
    values = [value for value in misfits if value]
    if len(values) > odd_files_allowed(len(misfits)) or (len(misfits) > 1 and all(misfits[-2:])):
        return False  # too many for faults, or the feed has changed
    # 2A among numbers shows a column of codes, and <5 a way of writing; a word is a mistake.
    return kind.type not in NUMBER_TYPES or not any(sign.isdigit() for value in values for sign in value)


def settle(setting: str, choices: Sequence[Choice], given: Reading) -> str | None:
    """Return the decimal mark or date order that the folder proves. Columns that stay ambiguous become text."""
    if option := getattr(given, setting):
        return str(option)
    types = NUMBER_TYPES if setting == "decimal_mark" else TIME_TYPES
    concerned = [choice for choice in choices if choice.column.type in types]
    evidence = [one for choice in concerned for one in choice.evidence]
    shown = Counter(option for one in evidence for option in one.shown if option in OPTIONS[setting])
    if len(shown) == 1:
        return next(iter(shown))
    unsettled = [choice for choice in concerned if any(setting in one.open for one in choice.evidence)]
    if not shown and setting == "date_order" and unsettled:
        # Where dots part the numbers, the month never comes first.
        is_dotted = all(one.is_dotted for one in evidence if setting in one.open)
        if order := _order_of_the_names(unsettled) or (DateOrder.DAY_FIRST if is_dotted else None):
            return order
    for choice in unsettled:
        options = " or ".join(f"`{setting}: {_yaml(option)}`" for option in OPTIONS[setting][:2])
        choice.question = f"can be read in more than one way, so it is text. Set {options}, and make it {_a(choice)}."
        choice.give_up(f"ambiguous: set `{setting}`, then make it {_a(choice)}")
    return None


def _order_of_the_names(choices: Sequence[Choice]) -> str | None:
    """Return the only order in which some column's dates lie at the dates in the names."""
    orders = set()
    for choice in choices:
        distances = [one.distance for one in choice.evidence if one.distance]
        near = Counter(order for distance in distances for order, days in distance.items() if days <= NEAR_DAYS)
        best = [order for order, files in near.items() if files == max(near.values()) >= 0.8 * len(distances)]
        orders |= set(best) if len(best) == 1 else set()
    return orders.pop() if len(orders) == 1 else None


def _yaml(option: str) -> str:
    return f'"{option}"' if len(option) == 1 else str(option)


def _a(choice: Choice) -> str:
    return "a float" if choice.column.type in NUMBER_TYPES else f"a {choice.column.type}"
