"""Whatever the bytes, a reader gives rows or an error that names the file. Each run makes the same files."""

import io
import json
import random

import pyarrow
import pyarrow.parquet
import pytest
from openpyxl import Workbook

from annotation.ratings_files.checking import checked_scores, without_blanks
from annotation.ratings_files.columns import read_columns
from annotation.ratings_files.layouts import one_rating_a_row
from autometrics.errors import InputError
from autometrics.options import BatchOptions, RatingsOptions
from autometrics.reading.batches.reading import open_batch
from autometrics.suites import SUITES, read_suite
from autometrics.suites.data import BenchItem
from autometrics.suites.responses import read_responses

ROUNDS = 40
ROW = {"id": "u_1", "text": "Good day.", "audio": "u_1.wav", "language": "en", "offset": 1, "duration": 2}
BENCH = {
    **{"id": "u_1", "key": "u_1", "wav": "a.wav", "audio": "a.wav", "emo": "Sad", "task_type": "age"},
    **{"question": "Who?", "choices": ["Man", "Woman"], "answer": "Man", "reference": "Man", "label": "Man"},
    **{
        "source_language": "de",
        "target_language": "en",
        "model_output": "Man",
        "start_time": 0,
        "end_time": 1,
    },
}
RATING = {"rater": "r", "system": "a", "item": "u", "score": 4}
LISTS = [
    'id,text,context,prompt_audio\nu_1,"Good, day.",Ann: Hi || Bo: Yes,p.wav\nu_2,你好。,,\n',
    "u_1|My voice.|p.wav|Good day.\nu_2|My voice.|p.wav|Good night.\n",
    "u_1\tMy voice.\tp.wav\tGood day.\nu_2\tMy voice.\tp.wav\tGood night.\n",
    "u_1 good day\nu_2 good night\n",
    "good { day / @ } (u_1)\ngood night (u_2)\n",
    "u_1 1 ann 0.00 1.50 <o,f0> good day\nu_1 1 bo 1.50 2.00 good night\n",
    "u_1 1 0.10 0.20 good 0.9\nu_1 1 0.30 0.20 day 0.9\n",
    "u_1:\tref=['good', 'day']\nu_1:\thyp=['good']\nu_2:\tref=['no']\nu_2:\thyp=[]\n",
    "7\tu_1.wav\tGood day.\tgood day\tg o o d |\t160\tMALE\n",
]
RATINGS = [
    ("rater,system,item,score\nr,a,u,4 - Good\ns,b,u,2\n", {}),
    (
        "StartDate,Status,ResponseId,a_1,b_1\nStart Date,Type,ID,Q,Q\n2026,0,R_1,4,2\n",
        {"wide": "{system}_{item}"},
    ),
    (
        "WorkerId,AssignmentStatus,Input.TP,Input.TP_ANS,Answer.Q1_URL,Answer.Q2_URL,Answer.q1,Answer.q2\n"
        "w,Approved,t/t.wav,1,a/1.wav,t/t.wav,4,1\n",
        {"pattern": "{system}/{item}.wav"},
    ),
]
PIECES = [
    *(bytes([byte]) for byte in b"\0\x1a\t\r\n ,;|\"'{}[]():#@-.\\/\x80\xff"),
    *(b"\xef\xbb\xbf", b"\xff\xfe", b"\\ud800", b"9" * 400, b"1e999", b"-1", b"NaN", b"\n\n", "²٣".encode()),
]
VALUES = [None, True, -1, 1.5, 10**30, float("nan"), "", "\0", "\ud800", [], [[]], [None, 1], {}, {"text": 1}]


def workbook(row):
    book, file = Workbook(), io.BytesIO()
    book.active.append(list(row))
    book.active.append([str(value) for value in row.values()])
    book.save(file)
    return file.getvalue()


def parquet(row):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([row]), file := io.BytesIO())
    return file.getvalue()


def damaged(sample):
    """Copies of a file with a few bytes changed, or of a JSON row with values of other types."""
    rng = random.Random(0)
    for _ in range(ROUNDS):
        if isinstance(sample, dict):
            row = sample | {rng.choice(list(sample)): rng.choice(VALUES) for _ in range(2)}
            yield json.dumps(rng.choice([row, [row], {"data": [row]}])).encode()
            continue
        data = bytearray(sample.encode() if isinstance(sample, str) else sample)
        for _ in range(rng.randint(1, 4)):
            start = rng.randrange(len(data) + 1)
            data[start : start + rng.choice([0, 0, 1, 5, 40])] = rng.choice([b"", *PIECES])
        yield bytes(data)


def check(path, sample, read):
    for data in damaged(sample):
        path.write_bytes(data)
        try:
            read()
        except InputError as error:
            assert path.name in str(error), data


def forms_of(row):
    return [row, json.dumps(row), json.dumps({"rows": [row]}, indent=1), workbook(row), parquet(row)]


@pytest.mark.parametrize("sample", LISTS + forms_of(ROW), ids=lambda sample: "")
def test_a_list_of_texts(tmp_path, sample):
    path = tmp_path / "list.txt"

    def as_batch(columns):
        with open_batch(tmp_path, BatchOptions(table=[path], columns=columns)) as batch:
            assert batch.items or batch.errors
            assert all(item.text or item.question for item in batch.items.values())

    items = [BenchItem(key="u_1", language="en", reference="good day", groups={"corpus": "c"})]
    check(path, sample, lambda: as_batch(""))
    check(path, sample, lambda: as_batch("id,_,text"))
    check(path, sample, lambda: read_suite("asr", path))
    check(path, sample, lambda: read_responses(path, items))


@pytest.mark.parametrize("suite", SUITES)
def test_a_benchmarks_data(tmp_path, suite):
    path = tmp_path / "data.json"
    for sample in (BENCH, json.dumps([BENCH]), {name: BENCH[name] for name in BENCH if name != "reference"}):
        check(path, sample, lambda: read_suite(suite, path))


@pytest.mark.parametrize(
    ("sample", "options"), [*RATINGS, *((form, {}) for form in forms_of(RATING))], ids=lambda _: ""
)
def test_a_file_of_ratings(tmp_path, sample, options):
    def read():
        found = without_blanks(one_rating_a_row(read_columns(path, path.name, RatingsOptions(**options))))
        scores, (low, high) = checked_scores(found, "")
        assert low <= scores.min() <= scores.max() <= high

    check(path := tmp_path / "ratings.csv", sample, read)
