import pyarrow
import pyarrow.parquet
import pytest

from autometrics.errors import InputError
from autometrics.options import RunFiles
from autometrics.suites import read_suite
from autometrics.suites.responses import share_hints


@pytest.fixture
def table(tmp_path):
    (path := tmp_path / "items.csv").write_text("id,question,reference,category\na,Where?,Here,places\n")
    return path


def test_a_category_in_two_spellings_gets_a_warning(table):
    assert not read_suite("qa", table)[1].warnings
    table.write_text(table.read_text() + "b,Whither?,There,Places.\n")
    (warning,) = read_suite("qa", table)[1].warnings
    assert "'places' and 'Places.' are counted apart" in warning


def test_an_encoding_that_a_suite_does_not_use_is_not_ignored_in_silence(table):
    with pytest.raises(InputError, match="--encoding is for a file of responses, or of references for `asr`"):
        share_hints(RunFiles("qa", table, encodings=["cp1250"]))


def test_audio_inside_parquet_is_refused_by_a_suite_that_needs_files(tmp_path):
    row = {"id": "a", "question": "Where?", "reference": "Here", "audio": {"bytes": b"RIFF", "path": "a.wav"}}
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([row]), path := tmp_path / "set.parquet")
    with pytest.raises(InputError, match="line 1: holds a file's bytes"):
        read_suite("qa", path)
