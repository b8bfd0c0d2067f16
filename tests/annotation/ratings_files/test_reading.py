import json
import zipfile

import pytest
from openpyxl import Workbook

from annotation.ratings_files.reading import analyze_file
from autometrics.errors import InputError
from autometrics.options import RatingsOptions

HEADER = "rater,system,item,score"
# A's ratings add up to 25 and B's to 13.
ROWS = [
    f"r{r},{s},u{i},{base + (r + i) // 3}"
    for s, base in (("A", 4), ("B", 2))
    for r in (0, 1)
    for i in (0, 1, 2)
]
MEANS = {"A": 25 / 6, "B": 13 / 6}


@pytest.fixture
def analyze(tmp_path):
    def run(lines, **options):
        path = tmp_path / "t.csv"
        if isinstance(lines, Workbook):
            lines.save(path)
        else:
            path.write_text("\n".join(lines) + "\n")
        return json.loads(json.dumps(analyze_file(path, RatingsOptions(**options), name="t.csv").as_dict()))

    return run


def means(result):
    return {name: system["mean"] for name, system in result["systems"].items()}


@pytest.mark.realdata
@pytest.mark.parametrize("name", ["vcc2020", "webmushra"])
def test_the_command_gives_the_reference_values(earwitness, real_data, tmp_path, name):
    result = json.loads(earwitness("analyze", real_data / f"ratings/{name}.csv", "--json").stdout)
    expected = json.loads((real_data / f"ratings/{name}.expected.json").read_text())
    assert (result["ratings"], result["raters"]) == (expected["ratings"], expected["raters"])
    assert result["alpha"] == pytest.approx(expected["alpha"], abs=1e-5)
    pairs = {(pair["a"], pair["b"]): pair for pair in result["differences"]}
    compared = [(result["systems"][system], figures) for system, figures in expected["systems"].items()]
    for found, figures in compared + [
        (pairs[pair["a"], pair["b"]], pair) for pair in expected["differences"]
    ]:
        assert {key: found[key] for key in figures} == pytest.approx(figures, abs=1e-5)
    assert not list(tmp_path.rglob("*.sqlite*"))


def test_the_command_writes_a_report_without_a_database(earwitness, tmp_path):
    (tmp_path / "t.csv").write_text("\n".join([HEADER, *ROWS]))
    done = earwitness("analyze", tmp_path / "t.csv", "--out", tmp_path / "report.md")
    assert done.returncode == 0, done.stderr
    assert "4.17" in (tmp_path / "report.md").read_text()
    assert not list(tmp_path.rglob("*.sqlite*"))
    assert earwitness("analyze", tmp_path / "t.csv", "--out", tmp_path / "t.csv").returncode == 2


@pytest.mark.parametrize(
    "header",
    [
        HEADER,
        "Listener ID,Model,Utterance,MOS",
        "WorkerId,condition,file_name,Rating",
        "评分人,系统,句子,分数",
    ],
)
def test_the_usual_column_names_are_read(analyze, header):
    assert means(analyze([header, *ROWS])) == pytest.approx(MEANS)


def test_a_named_column_beats_one_with_the_usual_name(analyze):
    lines = ["who,system,item,Naturalness,score", *(f"{row},1" for row in ROWS)]
    assert means(analyze(lines, rater="who", score="naturalness")) == pytest.approx(MEANS)
    with pytest.raises(InputError, match=r"line 1: no column is named 'rater'.*--rater"):
        analyze(lines)


@pytest.mark.parametrize(
    "rival", ["rating", "SMOS", "CMOS", "N-MOS", "MOS-Q", "Naturalness", "speaker similarity", "accent_score"]
)
def test_a_second_score_is_not_ignored_in_silence(analyze, rival):
    lines = [f"rater,system,item,score,{rival},rating_time", *(f"{row},1,9" for row in ROWS)]
    assert analyze(lines)["warnings"] == [
        f"Read 'score' as the score, but '{rival}' could be too. Choose with --score."
    ]
    chosen = analyze(lines, score=rival, scale="1-5")
    assert (means(chosen), chosen["warnings"]) == ({"A": 1, "B": 1}, [])


def test_every_other_score_is_named_in_json_too(analyze):
    names = ["rater", "system", "item", "MOS", "SMOS", "CMOS"]
    lines = [json.dumps(dict(zip(names, f"{row},1,2".split(","), strict=True))) for row in ROWS]
    assert "'smos' or 'cmos' could be too" in analyze(lines)["warnings"][0]


@pytest.mark.parametrize("score", ["55", "0", "6", "-1", "good", "inf", "4/5"])
@pytest.mark.parametrize("before", [0, 1200])
def test_a_bad_score_is_named_by_line(analyze, score, before):
    filler = ROWS * (before // len(ROWS))
    with pytest.raises(
        InputError, match=rf"line {before + 2}: the score '{score}'(?s:.*)assumed to be 1 to 5"
    ):
        analyze([HEADER, *filler, f"r9,A,u0,{score}", *ROWS * 50])


@pytest.mark.parametrize(
    ("scores", "ends"),
    [
        ([1, 2, 3], (1, 5)),
        ([5, 40, 100], (0, 100)),
        ([-3, -2, -1, 0, 2], (-3, 3)),
        ([2, 6, 7], (1, 7)),
        ([0, 1], (0, 1)),
    ],
)
def test_the_scale_is_worked_out_and_stated(analyze, scores, ends):
    result = analyze([HEADER, *(f"r{n},A,u,{score}" for n, score in enumerate(scores * 5))])
    assert (result["test"]["scale"]["low"], result["test"]["scale"]["high"]) == ends
    assert f"assumed to be {ends[0]} to {ends[1]}" in result["notes"][0]


def test_a_stated_scale_is_obeyed(analyze):
    assert analyze([HEADER, *ROWS, "r9,A,u0,55"], scale="0-100")["ratings"] == 13
    with pytest.raises(InputError, match="line 7: the score '5' is outside the scale of -4 to 4"):
        analyze([HEADER, *ROWS], scale="-4-4")


def test_blanks_are_counted_and_lookalikes_kept_apart_with_a_warning(analyze):
    result = analyze([HEADER, *ROWS, "r0,A,u3,", "r1,C,u3,N/A", "r0,a,u0,3", "Average,,,3.2"])
    assert (result["blank_scores"], result["ratings"], set(result["systems"])) == (2, 13, {"A", "a", "B"})
    assert "2 rows with a blank score (lines 14, 15)" in result["warnings"][0]
    assert "Every score of the system 'C' is blank, so it is missing" in result["warnings"][2]
    assert "'A' and 'a'" in result["warnings"][3]


def test_a_rating_without_a_rater_is_refused(analyze):
    with pytest.raises(InputError, match="line 14: has no rater"):
        analyze([HEADER, *ROWS, ",A,u0,3"])


def test_questions_and_listening_tests_are_not_pooled(analyze):
    rows = [f"{row},one" for row in ROWS] + ["r0,A,u0,1,two"]
    result = analyze([f"{HEADER},dimension", *rows])
    assert means(result) == pytest.approx(MEANS)
    assert means(result["test"]["measures"]["two"]) == {"A": 1}
    webmushra = ["session_uuid,rating_stimulus,trial_id,rating_score,session_test_id", *rows]
    with pytest.raises(InputError, match="several listening tests"):
        analyze(webmushra)
    assert means(analyze(webmushra, test="one")) == pytest.approx(MEANS)


def test_a_rater_who_never_varies_is_flagged_by_name(analyze):
    rows = [f"{r},A,u{i},{3 if r == 'flat' else 1 + i % 5}" for r in ("x", "y", "flat") for i in range(20)]
    assert analyze([HEADER, *rows])["flagged_raters"] == ["flat"]


def test_a_workbook_is_read_from_the_sheet_that_has_the_columns(analyze):
    book = Workbook()
    book.active.append(["Notes", "score"])
    sheet = book.create_sheet("Data")
    for row in (["My test"], [], HEADER.split(",")):
        sheet.append(row)
    for row in ROWS:
        sheet.append([*row.split(",")[:3], float(row[-1])])
    assert means(analyze(book)) == pytest.approx(MEANS)
    sheet["D5"] = 55
    with pytest.raises(InputError, match="line 5: the score '55'"):
        analyze(book)
    with pytest.raises(InputError, match="Its sheets are: Sheet, Data"):
        analyze(book, sheet="Other")


def test_a_damaged_workbook_is_refused_in_words(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w") as archive:
        archive.writestr("xl/workbook.xml", "<")
    with pytest.raises(InputError, match="damaged workbook"):
        analyze_file(tmp_path / "t.xlsx", RatingsOptions())
