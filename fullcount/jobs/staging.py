"""The place where a series of jobs finds its inputs and leaves its output: a folder, or a gs:// URI."""

import json
import uuid
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from fullcount.errors import BadInput, DamagedInput
from fullcount.wording import listed

_INPUTS, _OUTPUT, _REPORT = "inputs", "output", "report.json"
_BATCH_ROWS = 61_440
_LARGEST_REPORT = 1 << 20


def places(staging: str, job_id: str, inputs: list[str]) -> dict[str, Any]:
    """Return what a job is told. Each job has an output of its own, so none can add to what a failed one left."""
    return {
        "job_id": job_id,
        "inputs": {name: f"{staging}/{_INPUTS}/{name}.parquet" for name in inputs},
        "output": f"{staging}/{job_id}/{_OUTPUT}",
        "report": f"{staging}/{job_id}/{_REPORT}",
    }


class Staging:
    def __init__(self, uri: str) -> None:
        self._files, self._base = fs.FileSystem.from_uri(uri)

    def has_input(self, name: str) -> bool:
        return bool(self._files.get_file_info(self._input(name)).is_file)

    def put_input(self, name: str, rows: pa.RecordBatchReader) -> None:
        if self._files.type_name == "local":  # on Cloud Storage it would try to create a bucket that is missing
            self._files.create_dir(f"{self._base}/{_INPUTS}")
        draft = f"{self._base}/{_INPUTS}/.{uuid.uuid4().hex}"
        with pq.ParquetWriter(draft, rows.schema, filesystem=self._files) as writer:
            for batch in rows:
                writer.write_batch(batch)
        self._files.move(draft, self._input(name))

    def report(self, job_id: str) -> dict[str, Any]:
        try:
            with self._files.open_input_stream(f"{self._base}/{job_id}/{_REPORT}") as stream:
                report = json.loads(stream.read(_LARGEST_REPORT))
        except FileNotFoundError:
            return {}
        except (ValueError, RecursionError):
            report = None
        if not isinstance(report, dict):
            raise DamagedInput('The job\'s report is not a JSON object of at most 1 MB, like {"rows": 120}.')
        return report

    def output(self, job_id: str) -> Iterator[pa.Table]:
        """Yield the rows of all the job's files, in the order of their names. Raise BadInput if any may be missed."""
        first: dict[str, pa.DataType] | None = None
        for file in self._output_files(job_id):
            try:
                with self._files.open_input_file(file.path) as stream:
                    for table in _tables(pq.ParquetFile(stream, coerce_int96_timestamp_unit="us")):
                        types = dict(zip(table.column_names, table.schema.types, strict=True))
                        first = first or types
                        if list(types.items()) != list(first.items()):
                            raise BadInput(
                                f"The job's {file.base_name} has other columns or types than its first file."
                            )
                        yield table
            except (pa.ArrowInvalid, OSError) as error:
                if getattr(error, "errno", None):  # the storage failed, not the file
                    raise
                message = f"The job's {file.base_name} is cut short, damaged, or not a Parquet file: {error}"
                raise DamagedInput(message) from None

    def clear(self, job_ids: list[str]) -> None:
        """Remove the data. Logs and reports stay."""
        for folder in (_INPUTS, *(f"{job_id}/{_OUTPUT}" for job_id in job_ids)):
            with suppress(FileNotFoundError):
                self._files.delete_dir(f"{self._base}/{folder}")

    def _input(self, name: str) -> str:
        return f"{self._base}/{_INPUTS}/{name}.parquet"

    def _output_files(self, job_id: str) -> list[fs.FileInfo]:
        found = self._files.get_file_info(fs.FileSelector(f"{self._base}/{job_id}/{_OUTPUT}", allow_not_found=True))
        # Spark leaves _SUCCESS and .crc files.
        files = sorted((file for file in found if file.base_name[0] not in "._"), key=lambda file: file.base_name)
        if folders := [file.base_name for file in files if not file.is_file]:
            raise BadInput(f"The job's output has folders in it ({listed(folders)}). Write the files side by side.")
        if not files:
            raise DamagedInput("The job succeeded, and left no file. It must write Parquet files into its `output`.")
        return files


def _tables(file: pq.ParquetFile) -> Iterator[pa.Table]:
    # Spark stores instants as INT96, which Arrow would hand over as local times with no zone.
    instants = {column.path for column in file.schema if column.physical_type == "INT96"}
    schema = pa.schema(
        field.with_type(pa.timestamp("us", "UTC")) if field.name in instants else field for field in file.schema_arrow
    )
    yield schema.empty_table()
    for batch in file.iter_batches(_BATCH_ROWS, use_threads=False):
        yield pa.Table.from_batches([batch]).cast(schema)
