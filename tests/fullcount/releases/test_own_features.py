"""A version gets the features that it was released with, whichever a function sends."""

import json
import pickle
import zipfile
from contextlib import contextmanager

import pandas as pd
import pytest

from fullcount.releases.line import Champion
from fullcount.releases.own_features import Misfit, own_features
from fullcount.store.local import Store

ROWS = pd.DataFrame(
    {"a": [1.5, 2.5, 3.5], "b": pd.array([10, 30, 20], "Int64"), "c": [7.0, 8.0, 9.0], "d": list("xyz")}
)


class ByPlace:
    def predict(self, rows):
        return [first - second for first, second in pd.DataFrame(rows).to_numpy(float)]


@pytest.fixture
def released(tmp_path):
    """A version with the features a and b, in a project that now declares others."""
    signature = {"inputs": json.dumps([{"name": name, "type": "double"} for name in "ab"])}
    with zipfile.ZipFile(package := tmp_path / "package.zip", "w") as archive:
        archive.writestr("MLmodel", json.dumps({"flavors": {}, "signature": signature}))
    store = Store(tmp_path)
    files = Champion(3, package=store.put(package).name)

    @contextmanager
    def beside(declared):
        with own_features(store, files, model := ByPlace(), list(declared), [ROWS]):
            yield model

    return beside


@pytest.mark.parametrize("declared", ["ab", "ba", "abc", "a", "ac", "ad"])
@pytest.mark.parametrize("form", ["frame", "array", "some rows"])
def test_it_answers_as_its_consumers_are_answered_after_any_edit_of_the_features(released, declared, form):
    sent, places = ROWS[list(declared)], [2, 0] if form == "some rows" else [0, 1, 2]

    with released(declared) as model:
        answer = model.predict(sent.to_numpy() if form == "array" else sent.loc[places])

    assert answer == [[-8.5, -27.5, -16.5][place] for place in places]


@pytest.mark.parametrize(
    ("declared", "sent"),
    [
        ("ab", ROWS[["b", "a"]].to_numpy("float32")),
        ("ab", ROWS[["a", "c"]]),
        ("ba", ROWS[["b", "a"]].to_numpy(float)[1:]),
        ("a", ROWS[["a"]][::-1].reset_index(drop=True)),
    ],
    ids=["a stale order", "a stale column", "part of an array", "rows under new numbers"],
)
def test_it_refuses_what_cannot_be_fitted(released, declared, sent):
    with released(declared) as model, pytest.raises(Misfit, match="Version 3 was released with the features a, b"):
        model.predict(sent)


def test_made_up_rows_pass_and_other_models_and_copies_are_left_alone(released):
    before, swapped = vars(ByPlace)["predict"], ROWS[["b", "a"]].head(1)

    with released("ab") as model:
        assert model.predict(ROWS.assign(b=0)) == model.predict([[1.5, 0], [2.5, 0], [3.5, 0]]) == [1.5, 2.5, 3.5]
        assert ByPlace().predict(swapped) == pickle.loads(pickle.dumps(model)).predict(swapped) == [8.5]

    assert vars(ByPlace)["predict"] is before
