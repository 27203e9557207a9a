import pandas as pd
import pyarrow as pa
import pytest

from fullcount.errors import FullcountError
from fullcount.user_code.frames import from_frame, to_frame

ORDERS = pd.DataFrame({"id": ["a", "a"], "n": [1, 3]})


@pytest.mark.parametrize(
    ("frame", "columns"),
    [
        (ORDERS[ORDERS.n > 1], {"id": ["a"], "n": [3]}),
        (ORDERS.set_index("id", drop=False), {"id": ["a", "a"], "n": [1, 3]}),
        (ORDERS.groupby("id").head(1).set_index(["id", "n"]), {"id": ["a"], "n": [1]}),
        (ORDERS[["n"]].agg(["min", "max"]), {"index": ["min", "max"], "n": [1, 3]}),
        (ORDERS.groupby("id").agg({"n": ["sum", "max"]}), {"id": ["a"], "n_sum": [4], "n_max": [3]}),
        (pd.DataFrame({"month": pd.PeriodIndex(["2025-03", None], freq="M")}), {"month": ["2025-03", None]}),
        (pd.DataFrame({"bin": pd.cut([1, 9], [0, 5])}), {"bin": ["(0.0, 5.0]", None]}),
    ],
)
def test_a_frame_is_stored_with_all_that_it_shows(frame, columns):
    assert from_frame(frame).to_pydict() == columns


def test_an_index_is_not_lost_to_a_column_of_the_same_name():
    with pytest.raises(FullcountError, match="both called id"):
        from_frame(ORDERS.groupby("id").agg(id=("n", "count")))


@pytest.mark.parametrize(("kind", "value"), [(pa.uint64(), 2**64 - 1), (pa.int16(), 7), (pa.int64(), 2**53 + 1)])
def test_integers_beside_a_null_come_back_from_pandas_as_they_went_in(kind, value):
    table = pa.table({"n": pa.array([value, None], kind)})

    assert from_frame(to_frame(table)).equals(table)
