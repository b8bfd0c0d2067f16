"""The rows of a Parquet file, with their values' types."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from autometrics.reading.tables import limits
from autometrics.reading.tables.text import LimitError, TableError

_MARK = b"PAR1"
# Few, because each row may hold a whole recording.
_ROWS_AT_ONCE = 64


def is_parquet(path: Path) -> bool:
    """Also true of one that is cut short, so that the error can say so."""
    try:
        with path.open("rb") as file:
            start = file.read(5)
    except OSError:
        return False
    # A line of text may begin with the same letters, but no control character follows them.
    return start[:4] == _MARK and start[4:] < b" " and not start[4:].isspace()


@contextmanager
def open_parquet(
    path: Path, *, name: str, most_rows: int
) -> Iterator[tuple[list[str], Iterator[tuple[int, list[Any]]]]]:
    """The columns' names, and each row's number and values."""
    from pyarrow.parquet import ParquetFile  # slow to import, and most tables are text

    with _explained(name):
        file = ParquetFile(path, buffer_size=1 << 20, pre_buffer=False)
    with closing(file):
        _check_size(file.metadata, name, most_rows)
        yield file.schema_arrow.names, _records(file, name)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    from pyarrow import ArrowException

    try:
        yield
    except (ArrowException, OSError, UnicodeError, OverflowError) as error:
        raise TableError(
            name, None, "is a Parquet file that is damaged or cut short. Fetch it again."
        ) from error


def _check_size(metadata: Any, name: str, most_rows: int) -> None:
    """From the sizes that the file declares, before anything is unpacked."""
    if metadata.num_rows > most_rows:
        raise LimitError(name, None, limits.too_many_rows(most_rows))
    text_columns = [
        position
        for position in range(metadata.num_columns)
        if metadata.schema.column(position).logical_type.type == "STRING"
    ]
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    chunks = [group.column(position) for group in groups for position in text_columns]
    if sum(chunk.total_uncompressed_size for chunk in chunks) > limits.MOST_BYTES:
        raise LimitError(name, None, limits.TOO_LARGE)
    for chunk in chunks:
        if chunk.total_uncompressed_size > 5 * limits.LONGEST_CELL * max(chunk.num_values, 1):
            raise LimitError(name, None, f"a cell of '{chunk.path_in_schema}' {limits.TOO_LONG}")


def _records(file: Any, name: str) -> Iterator[tuple[int, list[Any]]]:
    number = 0
    batches = file.iter_batches(batch_size=_ROWS_AT_ONCE, use_threads=False)
    while True:
        with _explained(name):
            if (batch := next(batches, None)) is None:
                return
            columns = [_values(column) for column in batch.columns]
        for values in map(list, zip(*columns, strict=True)):
            number += 1
            if limits.holds_long_text(values):
                raise LimitError(name, number, limits.TOO_LONG)
            yield number, values


def _values(column: Any) -> list[Any]:
    """Dates and decimals become text, as in a workbook: readers expect JSON's types, and bytes."""
    from pyarrow import types

    as_text = types.is_temporal(column.type) or types.is_decimal(column.type)
    values: list[Any] = (column.cast("string") if as_text else column).to_pylist()
    return values
