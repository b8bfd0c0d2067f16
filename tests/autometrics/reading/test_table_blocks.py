from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from autometrics.reading.tables.header import Columns
from autometrics.reading.tables.rows import Table
from autometrics.reading.tables.text import InputFile

PLAIN = ["1,2,3", "x, y ,z", "1,2,"]
ODD = [
    "",
    ",,",
    " , , ",
    "a,b,c",
    "\ufeffa,b,c",
    "1,2",
    "1,2,3,4",
    "# note",
    "1,2,3\x1a",
    '"1","2,2",3',
    '1,"2',
    '2",3',
]


@settings(deadline=None, max_examples=300, database=None)
@given(st.lists(st.sampled_from(PLAIN * 4 + ODD), max_size=12), st.sampled_from(",\t"), st.booleans())
def test_blocks_hold_the_same_cells_and_errors_as_rows(tmp_path_factory, lines, delimiter, ends_in_newline):
    path = tmp_path_factory.getbasetemp() / "blocks.csv"
    path.write_text("\n".join(["a,b,c", *lines]).replace(",", delimiter) + "\n" * ends_in_newline)
    known, careful, quick = Columns({}, "abc"), [], []
    table = Table(InputFile(path, on_error=careful.append), known)
    rows = [(row.line, *row.values.values()) for row in table.rows()]
    with patch("autometrics.reading.tables.rows._LINES_IN_A_BLOCK", 2):
        blocks = [
            (line, *map(str.strip, cells))
            for block in Table(InputFile(path, on_error=quick.append), known).blocks()
            for line, *cells in zip(block.lines, *block.columns.values(), strict=True)
        ]
    assert (blocks, list(map(str, quick))) == (rows, list(map(str, careful)))
