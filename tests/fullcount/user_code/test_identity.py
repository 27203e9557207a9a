import pytest

from fullcount.user_code.identity import python_parts, saved_code_parts


@pytest.mark.parametrize(
    ("code", "used"),
    [
        ("from . import RATE", "steps/__init__.py"),
        ("import rates", "steps/rates.py"),
        ("import sys\nsys.path.append('lib')\nimport rates", "lib/rates.py"),
        ("from importlib import import_module\nimport_module(f'rules.{REGION}')", "rules/north.py"),
        ("exec(open('rates.py').read())", "rates.py"),
    ],
)
def test_code_is_in_the_key_however_it_is_reached(project, code, used):
    project.write("steps/main.py", code)
    project.write(".venv/lib/other.py", "")
    keys = []
    for rate in (1, 2):
        project.write(used, f"RATE = {rate}")
        keys.append(python_parts(project.root, "steps/main.py:out"))

    assert keys[0] != keys[1]
    assert {part for part in keys[1] if part.startswith("code")} == {"code steps/main.py", f"code {used}"}


def test_a_file_that_nothing_imports_is_not_in_the_key(project):
    project.write("steps.py", "import importlib\nimportlib.import_module('json')")
    project.write("other.py", "")

    assert "code other.py" not in python_parts(project.root, "steps.py:out")


@pytest.mark.parametrize(
    ("code", "is_saved"),
    [
        ("class Guess: ...\ndef train(rows): return Guess()", True),
        ("def scale(x): ...\ndef train(rows): return Regressor(func=scale)", True),
        ("def scale(x): ...\ndef train(rows): return Regressor().fit(scale(rows))", False),
    ],
)
def test_training_code_counts_for_a_models_users_only_if_the_model_may_run_it(project, code, is_saved):
    project.write("model.py", code)

    assert ("code model.py" in saved_code_parts(project.root, "model.py:train")) == is_saved
