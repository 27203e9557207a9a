import duckdb
import pytest

from fullcount.workers.brood import WORKERS_VARIABLE
from fullcount.workers.memory import limit_to_share


def test_eight_workers_together_get_half_of_the_memory_and_spill_beyond_it(monkeypatch, tmp_path):
    monkeypatch.setenv(WORKERS_VARIABLE, "8")
    machine = 4000  # MiB, of which DuckDB would take 80%
    connection = duckdb.connect(config={"memory_limit": "3200MiB", "threads": 1, "temp_directory": str(tmp_path)})

    limit_to_share(connection)

    ((limit,),) = connection.sql("SELECT current_setting('memory_limit')").fetchall()
    assert 8 * float(limit.removesuffix(" MiB")) == pytest.approx(machine / 2, rel=0.01)
    texts = "SELECT repeat(range::TEXT, 99) AS text FROM range(700000) ORDER BY hash(range) OFFSET 1"  # 400 MB
    assert connection.sql(f"SELECT count(text) FROM ({texts})").fetchall() == [(699_999,)]
