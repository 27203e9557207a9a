from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from asset_checks import row_hashes


@pytest.mark.parametrize("batch", [3000, 1_000_000])
@pytest.mark.parametrize("rows", [0, 20_000])
def test_rows_are_counted_alike_in_memory_and_on_disk(tmp_path, monkeypatch, batch, rows):
    monkeypatch.setattr(row_hashes, "_BATCH", batch)
    values = np.random.default_rng(0).integers(0, 9000, rows)
    pq.write_table(pa.table({"n": values}), tmp_path / "table.parquet")

    portions = list(row_hashes.counted_hashes(tmp_path / "table.parquet", "n", tmp_path))

    assert sorted(count for portion in portions for count in portion.counts) == sorted(Counter(values).values())
