import csv
import json
import shutil
import subprocess

import pytest
from openpyxl import load_workbook

from autometrics.errors import InputError
from tests.annotation.results.files import MISSING, run, write_analysis, write_emotions, write_scores

ODD = "=a_b & <i>50%"
BEST = [4, 6, 4, 6, 4, 6]  # 5 ± 1.15
SETS = {
    "test-en": {
        "step-1000": BEST,
        "step-900": [7, 4, 7, 4, 7, 4],
        ODD: [14, 17, 14, 16, 15, 16],
        "human": [0, 1, 0, 1, 0, 1],
    },
    "test-zh": {"step-1000": [9, 9, 8, 9, 9, MISSING], "step-900": [1, 2, 1, 2, 1, 2]},
}


@pytest.fixture(autouse=True)
def _scores(tmp_path):
    write_scores(tmp_path / "s.json", SETS)


def table(words, *more):
    return json.loads(run(f"table --json {words}", *more).stdout)


def grid(made):
    return {row["name"]: ["*" * c["bold"] + c["text"] for c in row["cells"].values()] for row in made["rows"]}


def test_the_best_and_those_not_reliably_worse_are_bold_and_references_are_not_ranked():
    made = table("s.json")
    assert [(each["group"], each["heading"]) for each in made["columns"]] == [
        ("test-en", "WER (%) ↓"),
        ("test-zh", "WER (%) ↓"),
    ]
    assert list(grid(made).items()) == [
        ("human", ["0.50 ± 0.57", "–"]),
        (ODD, ["15.33 ± 1.27", "–"]),
        ("step-900", ["*5.50 ± 1.72", "*1.50 ± 0.57"]),
        ("step-1000", ["*5.00 ± 1.15", "8.80 ± 0.56†"]),
    ]
    said = ("95% confidence interval", "not reliably worse", "not ranked: human", "dash", "† Some outputs")
    assert all(words in made["caption"] for words in said)
    assert grid(table("s.json --reference", ""))["human"][0] == "*0.50 ± 0.57"


def test_rows_and_columns_are_chosen_ordered_renamed_and_rounded():
    made = table(
        "s.json --rows step-1000,step-900 --columns test-zh,test-en/wer --decimals 1 --decimals test-zh/wer=0"
        " --rename step-900=Ours --rename test-zh=Mandarin --rename test-en/wer=Errors"
    )
    assert [(each["group"], each["heading"]) for each in made["columns"]] == [
        ("Mandarin", "WER (%) ↓"),
        ("test-en", "Errors (%) ↓"),
    ]
    assert grid(made) == {"step-1000": ["9 ± 1†", "*5.0 ± 1.1"], "Ours": ["*2 ± 1", "*5.5 ± 1.7"]}


def test_metrics_listening_tests_and_suites_stand_side_by_side(tmp_path):
    write_scores(tmp_path / "s.json", {"en": {"A": BEST, "B": BEST}, "zh": {"A": BEST}})
    write_analysis(tmp_path / "mos.json")
    write_emotions(tmp_path, "A", range(4))
    write_emotions(tmp_path, "B", range(16))
    made = table("s.json en=mos.json A.json B.json")
    assert [each["id"] for each in made["columns"]] == ["en/wer", "en/score", "zh/wer", "emotion"]
    assert grid(made) == {
        "A": ["*5.00 ± 1.15", "*3.58 ± 1.15", "*5.00 ± 1.15", "20.0 ± 21.6"],
        "B": ["*5.00 ± 1.15", "2.55 ± 1.01", "–", "*80.0 ± 21.6"],
    }
    assert "longer side" in made["caption"]


def test_other_items_or_another_recipe_get_a_column_of_their_own(tmp_path):
    write_scores(tmp_path / "easy.json", {"": {"A": BEST}})
    write_scores(tmp_path / "hard.json", {"": {"A": BEST}}, text="Other")
    write_scores(tmp_path / "turbo.json", {"": {"B": BEST}}, model="turbo")
    assert [each["group"] for each in table("easy.json hard.json")["columns"]] == ["easy", "hard"]
    made = table("easy.json turbo.json")
    assert [each["heading"] for each in made["columns"]] == ["WER, easy (%) ↓", "WER, turbo (%) ↓"]
    assert [each["kind"] for each in made["caveats"]] == ["two_recipes"]


def test_a_metric_with_no_direction_has_no_arrow_and_no_best(tmp_path):
    write_scores(tmp_path / "s.json", {"": {"A": BEST}}, metric="duration")
    made = table("s.json")
    assert (made["columns"][0]["heading"], grid(made)) == ("Duration (s)", {"A": ["5.00 ± 1.15"]})


def test_corpora_of_one_run_are_kept_apart_at_their_pooled_rates(tmp_path):
    for split, lines in {"test-clean": ["A B C D", "E"], "test-other": ["F G", "H I"]}.items():
        chapter = tmp_path / "LibriSpeech" / split / str(len(lines[0])) / "1"
        chapter.mkdir(parents=True)
        speaker = chapter.parent.name
        (chapter / f"{speaker}-1.trans.txt").write_text(
            "".join(f"{speaker}-1-{n} {t}\n" for n, t in enumerate(lines))
        )
    (tmp_path / "said.tsv").write_text("7-1-0\ta b c d\n7-1-1\tx\n3-1-0\tf g\n3-1-1\th x\n")
    run("bench score asr LibriSpeech said.tsv --out asr.json")
    cells = table("asr.json")["rows"][0]["cells"]
    assert {name: each["value"] for name, each in cells.items()} == {
        "LibriSpeech test-clean/asr": 20,
        "LibriSpeech test-other/asr": 25,
    }
    released = json.loads((tmp_path / "asr.json").read_text())
    for row in released["items"]:
        del row["groups"], row["language"], row["reference"]
    (tmp_path / "asr.json").write_text(json.dumps(released))
    cells_as_released = table("asr.json")["rows"][0]["cells"]
    assert cells_as_released == cells


def test_every_format_has_the_cells_and_the_caption_and_keeps_names_as_text(tmp_path):
    for suffix in ("tex", "md", "csv", "xlsx", "html"):
        run(f"table s.json --out t.{suffix}")
    written = {suffix: (tmp_path / f"t.{suffix}").read_text() for suffix in ("tex", "md", "html")}
    assert all("not reliably worse" in text for text in written.values())
    assert r"\textbf{5.00 $\pm$ 1.15}" in written["tex"]
    assert "| test-en: WER (%) ↓ |" in written["md"]
    assert "| **5.00 ± 1.15** |" in written["md"]
    assert "<strong>5.00 ± 1.15</strong>" in written["html"]
    assert "=a_b &amp; &lt;i&gt;50%" in written["html"]
    rows = list(csv.DictReader((tmp_path / "t.csv").read_text("utf-8-sig").splitlines()))
    assert (rows[1]["System"], rows[3]["test-en: WER (%) ↓"]) == (f"'{ODD}", "5.00 ± 1.15")
    assert (rows[3]["Bold in"], "95%" in rows[0]["Caption"]) == ("test-en: WER (%) ↓", True)
    book = load_workbook(tmp_path / "t.xlsx")
    sheet = book["Table"]
    assert (sheet["B3"].value, sheet["A6"].value, sheet["A6"].data_type) == ("test-en", ODD, "s")
    assert (sheet["B8"].value, sheet["B8"].font.b, sheet["B6"].font.b) == ("5.00 ± 1.15", True, False)
    assert book["Unrounded"]["D4"].value == pytest.approx(92 / 6)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="Needs pdflatex.")
@pytest.mark.parametrize("sets", [1, 2, 12])
def test_the_latex_fits_a_two_column_article(tmp_path, sets):
    write_scores(tmp_path / "s.json", {f"set_{n}": SETS["test-en"] for n in range(sets)})
    run("table s.json --out t.tex")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}\begin{document}A\input{t}\end{document}"
    )
    log = subprocess.check_output(["pdflatex", "-halt-on-error", "-draftmode", "paper"], text=True)
    assert "Overfull" not in log
    written = (tmp_path / "t.tex").read_text()
    assert ("table*" in written, written.count("toprule")) == ((True, 2) if sets == 12 else (False, 1))
    assert written.count("15.33") == sets


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--out t.pdf", "one of .tex, .md"),
        ("--out s.json", "would overwrite"),
        ("--rows nobody", "no system 'nobody'"),
        ("--columns ss", "The columns are: test-en/wer, test-zh/wer"),
        ("--rename nobody=X", "no row, column or set 'nobody'"),
        ("--rename human=step-900", "same name"),
        ("--rename human", "OLD=NEW"),
        ("--decimals 40", "from 0 to 6"),
    ],
)
def test_bad_choices_name_their_cause(words, cause):
    with pytest.raises(InputError, match=cause):
        run(f"table s.json {words}")
