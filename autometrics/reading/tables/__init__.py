"""Streaming CSV, TSV, JSON Lines, Excel sheets and plain lines, as people and spreadsheets save them."""

from autometrics.reading.tables.header import Columns as Columns
from autometrics.reading.tables.header import column_key as column_key
from autometrics.reading.tables.rows import Row as Row
from autometrics.reading.tables.rows import Table as Table
from autometrics.reading.tables.rows import open_table as open_table
from autometrics.reading.tables.rows import read_table as read_table
from autometrics.reading.tables.text import TableError as TableError
from autometrics.reading.tables.text import guess_encoding as guess_encoding
from autometrics.reading.tables.text import read_lines as read_lines
