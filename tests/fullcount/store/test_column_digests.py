from decimal import Decimal

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from fullcount.store.column_digests import ColumnDigest

KINDS = [
    (pa.int64(), st.integers(-3, 3)),
    (pa.string(), st.text("ab", max_size=2)),
    (pa.bool_(), st.booleans()),
    (pa.decimal128(38, 2), st.integers(0, 3).map(Decimal)),
    (pa.list_(pa.int64()), st.lists(st.integers(0, 1), max_size=2)),
]


def digest(values, kind, cut=0):
    array, found = pa.array([None, *values], kind).slice(1), ColumnDigest()
    for batch in (array.slice(0, cut), array.slice(min(cut, len(array)))):
        found.add(batch)
    return found.finish()


@given(st.data(), st.sampled_from(KINDS), st.integers(0, 4))
def test_digests_are_equal_just_when_the_values_are_however_they_are_batched(data, choice, cut):
    kind, values = choice
    one, other = (data.draw(st.lists(st.none() | values, max_size=3)) for _ in range(2))

    assert digest(one, kind, cut) == digest(one, kind)
    assert (digest(one, kind, cut) == digest(other, kind)) == (one == other)
