import csv
import json
import statistics

import pytest

from annotation.ratings_files.checking import checked_scores, without_blanks
from annotation.ratings_files.columns import read_columns
from annotation.ratings_files.layouts import one_rating_a_row
from autometrics.errors import InputError
from autometrics.options import RatingsOptions

BY_PATH = {"pattern": "{system}/{item}.wav"}


@pytest.fixture
def read(tmp_path):
    def read(rows, **options):
        path = tmp_path / "r.csv"
        with path.open("w", encoding="utf-8") as file:
            file.write(rows) if isinstance(rows, str) else csv.writer(file).writerows(rows)
        found = without_blanks(one_rating_a_row(read_columns(path, "r.csv", RatingsOptions(**options))))
        scores, _ = checked_scores(found, options.get("scale", ""))
        means = {
            name: statistics.fmean(scores[found["system"].codes == code])
            for code, name in enumerate(found["system"].values)
        }
        return means, " ".join(found.warnings + found.notes)

    return read


@pytest.mark.parametrize(
    ("real", "preview", "spam"), [("0", "1", "8"), ("IP Address", "Survey Preview", "Spam")]
)
@pytest.mark.parametrize("titles", [0, 1, 2])
def test_qualtrics_titles_and_previews_are_no_ratings(read, titles, real, preview, spam):
    header = ["StartDate", "Status", "Progress", "ResponseId", "LocationLatitude", "ours", "base"]
    more = [
        ["Start Date", "Response Type", "Progress", "Response ID", "Location Latitude", "Rate it", "Rate it"],
        [json.dumps({"ImportId": name}) for name in header],
    ]
    answers = [(preview, 1, 5), (real, 5, 2), (real, 4, 3), (spam, 1, 1)]
    rows = [
        ["2026-01-01", status, 100, f"R_{n}", 51.5, *scores] for n, (status, *scores) in enumerate(answers)
    ]
    means, said = read([header, *more[:titles], *rows], wide="{system}")
    assert means == {"ours": 4.5, "base": 2.5}
    assert "Left out 2 rows that Qualtrics marks as a preview" in said


@pytest.mark.parametrize(
    "columns",
    [
        {"StartDate": ["Startdatum", "2026-01-01"], "ResponseId": ["Antwort-ID", "R_{}"]},
        {"Finished": ["Finished", "1"], "ResponseId": ["Response ID", "R_{}"]},
        {"StartDate": ["Start Date", "Jan 1, 2026 9:00"], "Finished": ["Finished", "True"]},
    ],
)
def test_qualtrics_is_known_in_other_languages_and_with_columns_deleted(read, columns):
    titles, cells = zip(*columns.values(), strict=True)
    extras = ["Q5_Click Count", "Block_DO_ours", "Q_RecaptchaScore"]
    rows = [
        [*columns, "Status", "ours_1", "base_1", *extras],
        [
            *titles,
            "Response Type" if "Finished" in columns else "Typ",
            "Voice - 1",
            "Voice - 1",
            "a",
            "b",
            "c",
        ],
        [*(cell.format(1) for cell in cells), 1, 1, 5, 1, 1, 1],
        [*(cell.format(2) for cell in cells), 0, 5, 2, 1, 1, 1],
    ]
    assert read(rows, wide="{system}_{item}")[0] == {"ours": 5, "base": 2}


@pytest.mark.parametrize(
    "cell",
    [
        *(
            "4 Very natural",
            "4.Good",
            "4 较好",
            "4较好",
            "[4] Good",
            "Good [4]",
            "Good\n4",
            "[{'rating': 4}]",
        ),
        *("4 - Good", "4: Good", "4. Good", "4 (Good)", "(4) Good", "4 Good", "Good (4)", "Good - 4", "Good"),
        *("4分", "4（良）", "良", "4 stars", '[{"rating": 4}]', '{"choices": ["4 - Good"]}', '["Good"]'),
    ],
)
def test_a_labelled_score_is_its_number(read, cell):
    assert read([["rater", "system", "item", "score"], ["r", "a", "1", cell]])[0] == {"a": 4}
    assert read([["rater", "a", "remarks on it"], ["r", cell, "fine"]], wide="{system}")[0] == {"a": 4}


@pytest.mark.parametrize(
    "cell",
    ["4 - 5", "4 or 5", "4 maybe", "4th", "3 - Fair; 4 - Good", '[{"rating": 4}, {"rating": 2}]', "Good"],
)
def test_a_cell_with_no_one_score_is_refused(read, cell):
    with pytest.raises(InputError, match=r"line 3.*is not a number"):
        read([["rater", "system", "item", "score"], ["r", "a", "1", "2"], ["r", "a", "2", cell]])


def test_a_labelled_score_keeps_its_sign(read):
    rows = [
        ["rater", "system", "item", "score"],
        ["r", "a", "1", "−2 - Worse"],
        ["r", "b", "1", "Worse (-2)"],
    ]
    assert read(rows, scale="-3 to 3")[0] == {"a": -2, "b": -2}


def p808(worker, clips, scores, status="Approved"):
    shown = {f"Answer.Q{n}_URL": f"https://x.test/{clip}.wav" for n, clip in enumerate(clips, 1)}
    return {
        **{"WorkerId": worker, "AssignmentStatus": status, "Last30DaysApprovalRate": "0%"},
        **{"Input.Q0": "https://x.test/ours/1.wav", "Input.Q1": "https://x.test/base/1.wav"},
        **{"Input.TP": "https://x.test/trap/t.wav", "Input.TP_ANS": 1},
        **{"Input.gold_clips": "https://x.test/gold/g.wav", "Input.gold_clips_ans": 5},
        **shown,
        **{f"Answer.audio_n_play_q{n}": 1 for n in range(1, 5)},
        **{f"Answer.q{n}": score for n, score in enumerate(scores, 1)},
        **{"Answer.t1": 3, "Answer.t2": 3},
    }


@pytest.mark.parametrize("answers", [(5, 4, 2, 3), ("Excellent", "Good", "Poor", "Fair")])
def test_qualtrics_matrix_questions_keep_their_own_names_beside_other_numbers(read, answers):
    names = ["StartDate", "Status", "ResponseId", "ours_1", "ours_2", "base_1", "base_2", "Q9_1"]
    inner = ["startDate", "status", "_recordId", "QID1_1", "QID1_2", "QID2_1", "QID2_2", "QID9_1"]
    rows = [
        names,
        ["Start Date", "Response Type", "Response ID", *["Rate it"] * 5],
        [json.dumps({"ImportId": name}, separators=",:") for name in inner],
        *(["2026-01-01", "IP Address", f"R_{n}", *answers, 1] for n in range(2)),
    ]
    assert read(rows, wide="{system}_{item}")[0] == {"ours": 4.5, "base": 2.5, "Q9": 1}


def test_p808s_gold_clips_with_no_right_answer_are_said_to_be_unchecked(read):
    row = p808("w1", ["base/1", "trap/t", "ours/1", "gold/g"], [2, 1, 5, 1])
    assert (
        "unchecked"
        not in read(
            [list(row), row.values(), (row | {"WorkerId": "w2", "Answer.q4": 5}).values()], **BY_PATH
        )[1]
    )
    del row["Input.gold_clips_ans"]
    assert "input_gold_clips_ans was kept unchecked" in read([list(row), row.values()], **BY_PATH)[1]


def test_p808s_answers_go_with_the_clips_that_were_shown(read):
    clips = ["base/1", "trap/t", "ours/1", "gold/g"]
    rows = [
        p808("w1", clips, [2, 1, 5, 4]),
        p808("w2", clips[::-1], [5, 4, 1, 3]),
        p808("fails the trap", clips, [5, 5, 1, 5]),
        p808("fails the gold", clips, [5, 1, 1, 3]),
        p808("w5", clips, [5, 1, 1, 5], "Rejected"),
    ]
    table = [list(rows[0]), *(row.values() for row in rows)]
    means, said = read(table, **BY_PATH)
    assert means == {"base": 2.5, "ours": 4.5}
    assert "4 ratings from work that failed its trapping or gold clip (lines 4, 5)" in said
    with pytest.raises(InputError, match="--pattern") as refusal:
        read(table)
    assert "--wide" not in str(refusal.value)


@pytest.mark.parametrize(
    ("columns", "clips", "options"),
    [
        ("Input.audio1,Input.audio2", "a/1.wav,b/1.wav", BY_PATH),
        ("Input.clip_a1,Input.clip_a2", "a/1.wav,b/1.wav", {"path": "Input.clip_a1", **BY_PATH}),
        ("Input.Q1,Input.Q2", "a/1.wav,b/1.wav", BY_PATH),
        ("Input.item,Input.system_1,Input.system_2", "u1,a,b", {}),
    ],
)
def test_numbered_pairs_of_columns_are_unpacked(read, columns, clips, options):
    table = f"WorkerId,AssignmentStatus,{columns},Answer.score2,Answer.score1\nw,Approved,{clips},2,5\n"
    assert read(table, **options)[0] == {"a": 5, "b": 2}


@pytest.mark.parametrize("indent", [None, 1])
def test_ratings_are_found_inside_a_json_object(read, indent):
    rows = [{"rater": "r", "system": "a", "item": str(n), "score": 4} for n in range(2 if indent else 20_000)]
    envelope = {"warnings": [{"code": 1}], "result": {"scores": rows}}
    assert read(json.dumps(envelope, indent=indent))[0] == {"a": 4}
    with pytest.raises(InputError, match="2 lists of rows, under 'pilot', 'main'"):
        read(json.dumps({"pilot": rows[:2], "main": rows[:2]}, indent=indent))
    with pytest.raises(InputError, match="2 lists of rows, under 'ratings'"):
        read(json.dumps({"pages": [{"ratings": rows[:1]}, {"ratings": rows[1:2]}]}, indent=indent))
    with pytest.raises(InputError, match="nested under 'result'"):
        read(json.dumps([{"result": {"scores": rows[:2]}}], indent=indent))
    with pytest.raises(InputError, match="in its list 'scores', no column is named"):
        read(json.dumps({"scores": [{"who": "r"}]}, indent=indent))
