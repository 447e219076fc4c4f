"""Reading Parquet."""

from collections.abc import Iterator
from typing import IO

import pyarrow
import pyarrow.parquet

from pipeline.errors import UsageError
from pipeline.intake.columns.arrow_rows import arrow_rows
from pipeline.intake.objects import keyed_rows
from pipeline.intake.rows import Origin, Row, json_safe
from pipeline.options.sections import ReadOptions
from pipeline.store.engine.dialect import PAGE_BYTES

_READ_ROWS = 500


def read_parquet(stream: IO[bytes], origin: Origin, options: ReadOptions) -> Iterator[Row]:
    try:
        # In nanoseconds, Spark's times before 1677 and after 2262 would wrap round.
        file = pyarrow.parquet.ParquetFile(
            stream, buffer_size=1 << 20, pre_buffer=False, coerce_int96_timestamp_unit="us"
        )
        batches = file.iter_batches(_rows_at_once(file.metadata), use_threads=False)
        rows = (json_safe(row) for batch in batches for row in arrow_rows(batch))
        types = tuple((column.name, str(column.type)) for column in file.schema_arrow)
        yield from keyed_rows(enumerate(rows, 1), origin._replace(types=types), options)
    except pyarrow.ArrowException as error:
        raise UsageError(
            f"{origin.name} cannot be read as Parquet ({error}): export it again."
        ) from None


def _rows_at_once(metadata: pyarrow.parquet.FileMetaData) -> int:
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    fitting = (PAGE_BYTES * g.num_rows // (g.total_byte_size + 1) for g in groups if g.num_rows)
    return max(1, min([_READ_ROWS, *fitting]))
