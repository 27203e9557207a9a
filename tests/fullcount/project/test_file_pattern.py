import glob
from zoneinfo import ZoneInfo

import pytest

from fullcount.periods import Cadence
from fullcount.project.file_pattern import FilePattern, escaped


def day_in(pattern, path):
    match = FilePattern(pattern).match(path)
    return match and str(FilePattern.time_of(match, ZoneInfo("UTC")).date())


@pytest.mark.parametrize(
    ("name", "month"),
    [("March", 3), ("SEPT", 9), ("März", 3), ("Ma\u0308rz", 3), ("août", 8), ("dic", 12), ("ARALIK", 12), ("мая", 5)],
)
def test_a_month_may_be_named_in_another_language(name, month):
    assert day_in("r_{date:%d-%B-%Y}.csv", f"r_5-{name}-2025.csv") == f"2025-{month:02}-05"


@pytest.mark.parametrize("word", ["jui", "market"])
def test_a_word_that_names_no_single_month_is_no_date(word):
    with pytest.raises(ValueError, match="month"):
        day_in("{date:%B-%Y}.csv", f"{word}-2025.csv")


def test_choices_match_only_what_they_list():
    pattern = "{north,south}_{date}.{csv,xlsx}"
    assert day_in(pattern, "south_2025-03-05.xlsx") == "2025-03-05"
    assert not day_in(pattern, "all_2025-03-05.csv")
    assert not day_in(pattern, "north_2025-03-05.pdf")


def test_a_date_may_have_several_formats_and_each_must_state_the_period():
    pattern = "{date:%Y%m%d|%d-%b-%y}.csv"
    assert day_in(pattern, "20250305.csv") == day_in(pattern, "05-Mar-25.csv") == "2025-03-05"
    FilePattern(pattern).require_cadence(Cadence.DAY)
    with pytest.raises(ValueError, match="must state each file's day"):
        FilePattern("{date:%Y%m%d|%Y-%m}.csv").require_cadence(Cadence.DAY)


def test_a_year_in_both_folder_and_name_must_agree():
    assert day_in("{date:%Y}/{date}.csv", "2025/2025-03-05.csv") == "2025-03-05"
    assert not day_in("{date:%Y}/{date}.csv", "2024/2025-03-05.csv")


@pytest.mark.parametrize("name", ["a*b", "what?", "{date}", "${HOME}", "[1]", "back\\", "a,b", "**"])
def test_an_escaped_name_matches_itself_and_nothing_else(name, tmp_path):
    (tmp_path / f"{name}2025-03-05").touch()
    (tmp_path / "aXb2025-03-05").touch()
    pattern = FilePattern(escaped(name) + "{date}")
    assert glob.glob(pattern.glob, root_dir=tmp_path) == [f"{name}2025-03-05"]  # noqa: PTH207
    assert pattern.match(f"{name}2025-03-05")
    assert not pattern.match("aXb2025-03-05")
