"""Refuse SQL whose result depends on more than its inputs, before it runs."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import duckdb

from fullcount.errors import FullcountError
from fullcount.project.dataset import Use
from fullcount.user_code.clock_guard import PYTHON_CLOCK_ADVICE

FILE_ADVICE = "A task sees only its inputs: declare the file as a feed, and add that to `inputs`."
_CLOCK_WORDS = {"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"}
_CLOCK_CALLS = re.compile(
    r"now|today|ago|current_date|(get_)?current_(local)?time(stamp)?|transaction_timestamp|uuidv7"
    r"|pg_(postmaster_start|conf_load)_time"
)
_RANDOM_CALLS = re.compile(r"random|uuid|uuidv4|gen_random_uuid")
_FILE_CALLS = re.compile(
    r"read_\w+|parquet_\w+|(arrow|delta|iceberg|mysql|postgres|sqlite)_scan|glob|sniff_csv|query|getenv"
    r"|json_execute_serialized_sql|txid_current|current_(connection|query|transaction)_id|current_setting|duckdb_\w+"
)
_SAMPLE = re.compile(
    r"((?P<before>[a-z]+) \( )?\S+ (?P<share>% |percent )?(rows )?(?(before)\) )"
    r"(\( (?P<after>\w+) (?P<seed>, \S+ )?\) )?(?P<repeatable>repeatable )?"
)
_ADVICE = {
    Use.CLOCK: "reads the clock. Use $partition_date, $partition_start or $partition_end; "
    "or declare `uses: [clock]`, and it is never reused",
    Use.RANDOM: "draws random numbers. Declare `uses: [random]`, and they follow the task's `seed`",
}
_TOKEN = re.compile(rb"""'(?:[^']|'')*'|"(?:[^"]|"")*"|[\w\x80-\xff]+|\$\w+|.""", re.DOTALL)


@lru_cache(maxsize=256)
def refuse_hidden_reads(query: str, uses: tuple[Use, ...], origin: str) -> None:
    tokens = _tokens(query)
    for (line, word), (_, following) in pairwise([*tokens, (0, "")]):
        name = word.strip('"')
        if following == "(" and _FILE_CALLS.fullmatch(name):
            raise FullcountError(f"{origin} line {line}: {name}() reads outside the task. {FILE_ADVICE}")
        if word == ";" and following not in ("", ";"):
            raise FullcountError(f"{origin} line {line}: only one query is allowed. Join the steps with WITH.")
    for line, sample in _unseeded_samples(tokens):
        # DuckDB's `setseed` reaches only reservoirs, which are the default for a number of rows.
        if (sample["before"] or sample["after"] or ("system" if sample["share"] else "reservoir")) != "reservoir":
            message = "this sample differs at each run. Give it a seed, as in USING SAMPLE 10% (bernoulli, 1)"
            raise FullcountError(f"{origin} line {line}: {message}.")
        if Use.RANDOM not in uses:
            raise FullcountError(f"{origin} line {line}: a sample {_ADVICE[Use.RANDOM]}.")
    for line, word, use in _undeclared(tokens):
        if use not in uses:
            raise FullcountError(f"{origin} line {line}: {word} {_ADVICE[use]}.")
    first = next((word for _, word in tokens if word != "("), "")
    statements = duckdb.extract_statements(query)
    if not statements or (statements[-1].type != duckdb.StatementType.SELECT and first not in ("pivot", "with")):
        raise FullcountError(f"{origin} must be a query that returns rows, such as SELECT.")


@lru_cache(maxsize=256)
def parameters_in(query: str) -> list[str]:
    return list(dict.fromkeys(word[1:] for _, word in _tokens(query, fold=False) if re.fullmatch(r"\$\w+", word)))


def names_its_columns(query: str) -> bool:
    """In DuckDB's syntax tree, `*`, COLUMNS and a query without SELECT are all a STAR."""
    with duckdb.connect() as connection:
        ((tree,),) = connection.execute("SELECT json_serialize_sql(?)", [query]).fetchall()
    return not any(sign in tree for sign in ('"error":true', '"STAR"', '"NATURAL"', '"PIVOT"'))


def _undeclared(tokens: list[tuple[int, str]]) -> Iterator[tuple[int, str, Use]]:
    words = ["", *(word for _, word in tokens), ""]
    for at, (line, word) in enumerate(tokens, start=1):
        is_call, name = words[at + 1] == "(", word.strip('"')
        # In quotes, such a word is the clock too unless a column has that name. `t."current_date"` is a column.
        if (name in _CLOCK_WORDS and words[at - 1] not in (".", "as")) or (is_call and _CLOCK_CALLS.fullmatch(name)):
            yield line, name, Use.CLOCK
        elif (
            is_call
            and name == "age"
            and _arguments(words[at + 1 :]) + (words[at - 1] == "." and words[at - 2] != "main") == 1
        ):
            yield line, "age() with one argument", Use.CLOCK
        elif is_call and _RANDOM_CALLS.fullmatch(name):
            yield line, name, Use.RANDOM


def _unseeded_samples(tokens: list[tuple[int, str]]) -> Iterator[tuple[int, re.Match[str]]]:
    words = [word for _, word in tokens]
    for at, (line, word) in enumerate(tokens):
        if word == "tablesample" or words[at - 1 : at + 1] == ["using", "sample"]:
            sample = _SAMPLE.match(" ".join([*words[at + 1 :], ""]))
            if sample and not (sample["seed"] or sample["repeatable"]):
                yield line, sample


def _arguments(words: list[str]) -> int:
    """Count the arguments between the bracket that comes first and its partner."""
    depth, count = 0, int(words[1] != ")")
    for word in words:
        depth += (word in "([{") - (word in ")]}")
        count += depth == 1 and word == ","
        if depth == 0:
            break
    return count


def _tokens(query: str, fold: bool = True) -> list[tuple[int, str]]:
    """Return each token with its line. DuckDB's own tokenizer leaves out comments, and gives offsets in bytes."""
    data, tokens, end = query.encode(), [], 0
    for offset, _ in duckdb.tokenize(query):
        if offset >= end and (match := _TOKEN.match(data, offset)) and not data.startswith((b"--", b"/*"), offset):
            text, end = match[0].decode(errors="replace"), match.end()
            tokens.append((data.count(b"\n", 0, offset) + 1, text.lower() if fold else text))
    return tokens


def clock_reads_in(query: str) -> list[FullcountError]:
    """For a query that the user's Python has run by itself."""
    words = (word for _, word, use in _undeclared(_tokens(query)) if use is Use.CLOCK)
    return [FullcountError(f"The function's query uses {word}, and so {PYTHON_CLOCK_ADVICE}.") for word in words]
