"""The records of an Excel workbook's sheet, as text, and of a Parquet file, with their types."""

import datetime
import io
import itertools
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from autometrics.reading.tables.header import HEADER_WITHIN_LINES, Columns, Header
from autometrics.reading.tables.text import (
    LONGEST_CELL,
    MOST_BYTES,
    TOO_LARGE,
    TOO_LONG,
    HeaderError,
    InputFile,
    LimitError,
    TableError,
)

Records = Iterator[tuple[int, list[Any]]]

_LARGEST_UNPACKED = 1 << 30
_MOST_ROWS_IN_EXCEL = 1 << 20
_BLOCK = 1 << 20
_BYTES_IN_A_CHARACTER = len("&#131072;")
# Few, because each row of Parquet may hold a whole recording.
_ROWS_AT_ONCE = 64
_DAMAGED = {
    "Excel": "is a damaged workbook. Open it in Excel and save it again.",
    "Parquet": "is a Parquet file that is damaged or cut short. Fetch it again.",
}


@contextmanager
def _explained(file: InputFile) -> Iterator[None]:
    try:
        yield
    except TableError:
        raise
    except Exception as error:  # the libraries pass on whatever their zip, XML and Thrift readers raise
        raise TableError(file.name, None, _DAMAGED[file.binary_form]) from error


def read_sheet(file: InputFile, known: Columns, wanted: str = "") -> tuple[Header, Records, list[str]]:
    """The `wanted` sheet, or the first that has the columns. A formula gives its last calculated value.

    Also gives its title, and then those of the others that have the columns.
    """
    from openpyxl import load_workbook  # slow to import, and most tables are text

    with _explained(file), warnings.catch_warnings(action="ignore"):
        _check_workbook(file)
        book = load_workbook(io.BytesIO(file.path.read_bytes()), read_only=True, data_only=True)
    sheets = {one.title: one for one in sorted(book.worksheets, key=lambda one: one.sheet_state != "visible")}
    titles = [title for title in sheets if not wanted or title.casefold() == wanted.casefold()]
    if not titles:
        raise TableError(file.name, None, f"has no sheet '{wanted}'. Its sheets are: {', '.join(sheets)}.")
    headers = {title: _header(_cells(file, sheets[title]), known) for title in titles}
    titles.sort(key=lambda title: -headers[title].recognised[0])
    usable = [title for title in titles if headers[title].cells and not headers[title].fault]
    if not known.required:
        usable.sort(key=lambda title: -headers[title].recognised[1])
    header = headers[(usable or titles)[0]]
    if not usable:
        raise HeaderError(f"{file.name}, sheet '{titles[0]}'", header.line, header.fault or "is empty.")
    return header, _below(file, sheets[usable[0]], header), usable


def _check_workbook(file: InputFile) -> None:
    """From the raw XML, since openpyxl takes a minute for a million rows and holds a cell many times over."""
    most_rows = min(file.most_rows, _MOST_ROWS_IN_EXCEL)
    with zipfile.ZipFile(file.path) as archive:
        if sum(member.file_size for member in archive.infolist()) > _LARGEST_UNPACKED:
            reason = f"unpacks to more than the limit of {_LARGEST_UNPACKED >> 30} GiB for a workbook."
            raise LimitError(file.name, None, f"{reason} Save the sheet as CSV.")
        for part in (name for name in archive.namelist() if name.endswith(".xml")):
            rows = untagged = 0
            with archive.open(part) as xml:
                while block := xml.read(_BLOCK):
                    rows += block.count(b"</row>") + block.count(b"</x:row>")
                    untagged = 0 if b"<" in block else untagged + len(block)
                    if rows > most_rows + HEADER_WITHIN_LINES:
                        raise file.too_many_rows(most_rows)
                    if untagged > _BYTES_IN_A_CHARACTER * LONGEST_CELL:
                        raise LimitError(file.name, None, f"has a cell that {TOO_LONG}")


def _header(records: Records, known: Columns) -> Header:
    head = itertools.islice(records, HEADER_WITHIN_LINES)
    return max(
        (known.header(cells)._replace(line=line) for line, cells in head if any(cells)),
        key=lambda header: (header.recognised, sum(map(bool, header.cells)) > 1),
        default=known.header([]),
    )


def _below(file: InputFile, sheet: Any, header: Header) -> Records:
    """Checks for what passes a limit too narrowly for `_check_workbook` to be sure."""
    rows = 0
    for line, cells in itertools.islice(_cells(file, sheet), header.line, None):
        # Cells to the right of the table are remarks: no delimiter can have pushed them there.
        del cells[len(header.cells) :]
        rows += any(cells)
        if rows > file.most_rows or line > _MOST_ROWS_IN_EXCEL:
            raise file.too_many_rows(min(file.most_rows, _MOST_ROWS_IN_EXCEL))
        file.check_cells(line, cells)
        yield line, cells


def _cells(file: InputFile, sheet: Any) -> Records:
    sheet.reset_dimensions()  # some programs store a wrong size, which would cut the table short
    with _explained(file):
        for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
            yield line, [_as_text(value) for value in values]


def _as_text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"  # all the digits that Excel shows
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else str(value)


def read_parquet(file: InputFile) -> tuple[list[str], Records]:
    """The columns' names, and each row's number and values."""
    from pyarrow.parquet import ParquetFile  # slow to import, and most tables are text

    with _explained(file):
        parquet = ParquetFile(file.path, buffer_size=1 << 20, pre_buffer=False)
        _check_parquet(file, parquet.metadata)
        return parquet.schema_arrow.names, _parquet_records(file, parquet)


def _check_parquet(file: InputFile, metadata: Any) -> None:
    """From the sizes that the file declares, before anything is unpacked."""
    if metadata.num_rows > file.most_rows:
        raise file.too_many_rows(file.most_rows)
    texts = [place for place, column in enumerate(metadata.schema) if column.logical_type.type == "STRING"]
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    chunks = [group.column(place) for group in groups for place in texts]
    if sum(chunk.total_uncompressed_size for chunk in chunks) > MOST_BYTES:
        raise LimitError(file.name, None, TOO_LARGE)
    for chunk in chunks:
        if chunk.total_uncompressed_size > 5 * LONGEST_CELL * max(chunk.num_values, 1):
            raise LimitError(file.name, None, f"a cell of '{chunk.path_in_schema}' {TOO_LONG}")


def _parquet_records(file: InputFile, parquet: Any) -> Records:
    batches = parquet.iter_batches(batch_size=_ROWS_AT_ONCE, use_threads=False)
    rows = (list(row) for batch in batches for row in zip(*map(_values, batch.columns), strict=True))
    with _explained(file):
        for number, values in enumerate(rows, 1):
            file.check_cells(number, values)
            yield number, values


def _values(column: Any) -> list[Any]:
    """Dates and decimals become text, as in a workbook: readers expect JSON's types, and bytes."""
    from pyarrow import types

    as_text = types.is_temporal(column.type) or types.is_decimal(column.type)
    values: list[Any] = (column.cast("string") if as_text else column).to_pylist()
    return values
