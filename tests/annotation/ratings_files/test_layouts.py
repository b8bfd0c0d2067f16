import json

import pytest
from openpyxl import Workbook

from annotation.ratings_files.reading import analyze_file
from autometrics.errors import InputError
from autometrics.options import RatingsOptions

# By rater and item: new's score and old's. They add up to 26 and 14.
GRID = {
    ("ann", "u1"): (5, 2),
    ("ann", "u2"): (4, 3),
    ("bo", "u1"): (4, 1),
    ("bo", "u2"): (5, 3),
    ("cy", "u1"): (3, 2),
    ("cy", "u2"): (5, 3),
}
RATINGS = [
    (rater, system, item, score)
    for (rater, item), scores in GRID.items()
    for system, score in zip(("new", "old"), scores, strict=True)
]
MEANS = {"new": 26 / 6, "old": 14 / 6}
WIDE = ["rater,item,new,old", *(f"{r},{i},{new},{old}" for (r, i), (new, old) in GRID.items())]
SURVEY = ["ann,5,2,4,3", "bo,4,1,5,3", "cy,3,2,5,3"]


def table(header, row):
    return [header, *(row.format(r=r, s=s, i=i, score=score) for r, s, i, score in RATINGS)]


@pytest.fixture
def analyze(tmp_path):
    def run(lines, saved_as="utf-8", **options):
        path = tmp_path / "t.csv"
        if isinstance(lines, Workbook):
            lines.save(path)
        else:
            path.write_text("\n".join(lines) + "\n", encoding=saved_as)
        return analyze_file(path, RatingsOptions(**options), name="t.csv").as_dict()

    return run


@pytest.fixture
def plain(analyze):
    return analyze(table("rater,system,item,score", "{r},{s},{i},{score}"))


def figures(result):
    return {key: result[key] for key in ("ratings", "raters", "systems", "differences", "alpha")}


def means(systems):
    return {name: system["mean"] for name, system in systems.items()}


def test_one_line_says_how_the_file_was_read(analyze):
    result = analyze(table("rater,system,item,MOS", "{r},{s},{i},{score}"))
    assert result["read_as"] == (
        "Read t.csv as a table with one rating in each row (CSV, UTF-8), with the score in 'MOS'. "
        "First rating: rater 'ann', system 'new', item 'u1', score 5."
    )


def test_a_stated_encoding_is_obeyed(analyze):
    lines = table("rater,system,item,score", "{r},{s}-Ω,{i},{score}")
    result = analyze(lines, saved_as="cp737", encoding="cp737")
    assert list(result["systems"]) == ["new-Ω", "old-Ω"]
    assert "CP737" in result["read_as"]
    with pytest.raises(InputError, match="klingon"):
        analyze(lines, encoding="klingon")


@pytest.mark.parametrize(
    ("path", "pattern"),
    [
        ("wavs/{s}/{i}.wav", "{system}/{item}.wav"),
        ("wavs/{s}/{i}.wav", "wavs/{system}/{item}.wav"),
        (r"C:\test\{s}\{i}.WAV", "{system}/{item}.wav"),
        ("https://example.org/{s}/{i}.wav?key=a/{r}", "{system}/{item}.wav"),
        ("https://example.org/{i}%20by%20{s}.wav", "{item} by {system}.*"),
        ("{s}/24k/gen_{i}.flac", "{system}/*/gen_{item}.flac"),
    ],
)
def test_a_path_gives_the_system_and_the_item(analyze, plain, path, pattern):
    lines = table("rater,Clip played,score", f"{{r}},{path},{{score}}")
    result = analyze(lines, path="clip played", pattern=pattern)
    assert (figures(result), result["warnings"]) == (figures(plain), [])
    assert means(result["systems"]) == pytest.approx(MEANS)


def test_a_path_can_give_one_of_the_two_and_needs_no_naming_if_usual(analyze, plain):
    lines = table("rater,file,sentence,score", "{r},{s}/{r}.wav,{i},{score}")
    assert figures(analyze(lines, pattern="{system}/*")) == figures(plain)
    lines = table("rater,model,file,score", "{r},{s},{s}_{i}.wav,{score}")
    assert figures(analyze(lines, path="file", pattern="*_{item}.wav")) == figures(plain)


def test_paths_are_never_misread_in_silence(analyze):
    lines = table("rater,file,score", "{r},a/{s}/{i}.wav,{score}")
    options = {"path": "file", "pattern": "{system}/{item}.wav"}
    with pytest.raises(InputError, match=r"no column is named 'system'.*--path.*--pattern"):
        analyze(lines)
    with pytest.raises(InputError, match="--pattern"):
        analyze(lines, path="file")
    with pytest.raises(InputError, match=r"line 14: 'trap.wav' does not fit"):
        analyze([*lines, "ann,trap.wav,1"], **options)
    with pytest.raises(InputError, match="system is given twice"):
        analyze(lines, system="rater", **options)
    assert (
        "'a/new/u1.wav' and 'b/new/u1.wav'"
        in analyze([*lines, "di,b/new/u1.wav,1"], **options)["warnings"][0]
    )
    for total in ("Mean,,3.3", ",Mean,3.3"):
        assert analyze([*lines, total], **options)["ratings"] == 12


def test_a_column_for_each_system_gives_the_plain_tables_figures(analyze, plain):
    with pytest.raises(InputError, match="--wide"):
        analyze(WIDE)
    result = analyze(["Pilot, March", *WIDE], wide="{system}")
    assert (figures(result), result["warnings"]) == (figures(plain), [])
    assert "a column for each system (CSV, UTF-8), with the score in 'new' and 'old'" in result["read_as"]


def test_a_column_for_each_system_and_item_does_too(analyze, plain):
    header = "Name,new_u1,old_u1,new_u2,old_u2"
    assert figures(analyze([header, *SURVEY], wide="{system}_{item}")) == figures(plain)
    header = "Timestamp,Rate [u1 new],Rate [u1 old],Rate [u2 new],Rate [u2 old]"
    result = analyze([header, *SURVEY, "Average,4,1.67,4.67,3"], wide="Rate [{item} {system}]")
    assert figures(result) == figures(plain)
    assert "each row was taken for one rater" in result["warnings"][1]


def test_a_pattern_that_cuts_the_systems_names_short_is_noticed(analyze):
    lines = ["rater,tts_a_u1,tts_b_u1,tts_a_u2,tts_b_u2", *SURVEY]
    assert "only one system, 'tts'" in analyze(lines, wide="{system}_{item}")["warnings"][0]
    assert list(analyze(lines, wide="{system}_u{item}")["systems"]) == ["tts_a", "tts_b"]
    lines[0] = lines[0].replace("tts_b", "old")
    assert "check the pattern" in analyze(lines, wide="{system}_{item}")["warnings"][0]


def test_wide_workbooks_and_json_keep_the_systems_spelling(analyze):
    header, *rows = (line.split(",") for line in ["rater,item,VITS-2,Voice", *WIDE[1:]])
    book = Workbook()
    for row in (["Results"], header, *([*row[:2], *map(int, row[2:])] for row in rows)):
        book.active.append(row)
    objects = [json.dumps(dict(zip(header, row, strict=True))) for row in rows]
    for source in (book, objects):
        result = analyze(source, wide="{system}")
        assert means(result["systems"]) == pytest.approx({"VITS-2": 26 / 6, "Voice": 14 / 6})


def test_what_is_no_system_or_no_rater_is_left_out_and_named(analyze, plain):
    lines = [f"No.,{WIDE[0]},Age,Mean,Mood,lost", *(f"3,{row},4,3.5,fine," for row in WIDE[1:])]
    result = analyze([*lines, ",Mean,,4.33,2.33,,,,", ",SD,,1,1,,,,"], wide="{system}")
    assert figures(result) == figures(plain)
    said = " ".join([*result["notes"], *result["warnings"]])
    for words in ("'No.', 'Age' or 'Mean'", "'Mood'", "2 rows holding a total", "system 'lost' is blank"):
        assert words in said


def test_a_bad_wide_cell_is_named_by_line_and_column(analyze):
    with pytest.raises(InputError, match="line 8: the score '44' under 'old' is outside"):
        analyze([*WIDE, "di,u1,4,44"], wide="{system}")
    with pytest.raises(InputError, match="no column of scores fits"):
        analyze(WIDE, wide="mos_{system}")
    with pytest.raises(InputError, match="two columns are named 'new'"):
        analyze(["rater,item,new,new", *WIDE[1:]], wide="{system}")
    assert analyze([*WIDE, "di,u1,4,"], wide="{system}")["blank_scores"] == 1


def test_without_items_the_interval_allows_for_raters_only(analyze):
    result = analyze(["rater,new,old", "a,5,1", "b,4,2", "c,3,2", "d,5,3", "Average,4.25,2"], wide="{system}")
    new = result["systems"]["new"]
    # Student's interval for 5, 4, 3 and 5.
    assert (new["mean"], new["half_width"]) == pytest.approx((4.25, 1.523480))
    assert "raters only" in new["note"]
    assert "raters only" in result["warnings"][-1]


MTURK = table(
    "HITId,Title,WorkerId,AssignmentStatus,Input.system,Input.item,Input.audio_url,Answer.mos,Approve,Reject",
    "h,Rate it,{r},Approved,{s},{i},https://example.org/{s}/{i}.wav,{score}",
)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"system": "Input.system", "item": "Input.item", "score": "Answer.mos"},
        {"path": "Input.audio_url", "pattern": "{system}/{item}.wav"},
    ],
)
def test_rejected_work_is_left_out_and_counted(analyze, plain, options):
    rejected = ["h,Rate it,spam,Rejected,old,u1,x,5", "h,Rate it,spam,REJECTED,new,u1,x,junk"]
    result = analyze([*MTURK, *rejected, "h,Rate it,late,Submitted,old,u1,x,5,,too quick"], **options)
    assert figures(result) == figures(plain)
    assert result["warnings"] == [
        "Left out 2 rows of rejected work (lines 14, 15).",
        "Left out 1 row marked in the 'Reject' column (line 16).",
    ]
    assert "MTurk's results" in result["read_as"]


def test_unreviewed_work_counts_and_a_lone_answer_is_the_score(analyze, plain):
    words = dict(zip("12345", ["Bad", "Poor", "Fair", "Good", "Excellent"], strict=True))
    lines = [MTURK[0].replace("Answer.mos", "Answer.audio-naturalness.label")]
    lines += [f"{row[:-1]}{words[row[-1]]} - so it is".replace("Approved", "Submitted") for row in MTURK[1:]]
    result = analyze(lines)
    assert figures(result) == figures(plain)
    assert "Kept 12 rows of work that is not yet approved or rejected." in result["notes"]
    with pytest.raises(InputError, match="only rejected work"):
        analyze([row.replace("Approved", "Rejected") for row in MTURK])


def test_rejected_work_is_noticed_however_its_column_is_named(analyze, plain):
    rows = [*MTURK[1:], "h,Rate it,spam,Rejected,old,u1,x,5"]
    assert figures(analyze([MTURK[0].upper(), *rows])) == figures(plain)
    [warning] = analyze(["hit,title,worker,status,system,item,url,score", *rows])["warnings"]
    assert "Rows whose status is 'rejected': 1. They were kept." in warning


def test_rejected_work_is_left_out_of_a_wide_file_too(analyze, plain):
    lines = ["WorkerId,Input.item,Answer.new,Answer.old,AssignmentStatus"]
    lines += [*(f"{row},Approved" for row in WIDE[1:]), "spam,u1,1,5,Rejected"]
    assert figures(analyze(lines, wide="Answer.{system}")) == figures(plain)


BS1116 = table(
    "session_test_id,name,age,trial_id,rating_reference,rating_non_reference,rating_reference_score,"
    "rating_non_reference_score,rating_time,choice_comment",
    "codecs,{r},30,{i},reference,{s},5,{score},800,",
)


def test_bs1116_gives_grades_and_difference_grades(analyze, plain):
    lines = [BS1116[0], BS1116[1].replace(",5,5,", ",4.4,5,"), *BS1116[2:]]
    differences = {"new": (26 - 29.4) / 6, "old": (14 - 30) / 6}
    result = analyze(lines)
    assert (figures(result), result["warnings"]) == (figures(plain), [])
    assert means(result["difference_grades"]) == pytest.approx(differences)
    assert "new -0.57, old -2.67" in result["notes"][-1]
    result = analyze(lines, score="difference")
    assert means(result["systems"]) == pytest.approx(differences)
    assert result["test"]["scale"] == {"name": "Difference grade", "low": -4, "high": 4}
    with pytest.raises(InputError, match="line 2: the hidden reference's score '50'"):
        analyze([BS1116[0], BS1116[1].replace(",5,5,", ",50,5,"), *BS1116[2:]])


def test_a_blank_hidden_reference_costs_only_its_difference_grade(analyze):
    lines = [BS1116[0], BS1116[1].replace(",5,5,", ",,5,"), *BS1116[2:]]
    result = analyze(lines)
    assert (result["systems"]["new"]["n"], result["difference_grades"]["new"]["n"]) == (6, 5)
    assert "1 row from the difference grades" in result["warnings"][0]
    assert means(analyze(lines, score="difference")["systems"])["new"] == pytest.approx(-4 / 5)


def test_a_likert_export_takes_its_rater_from_the_questionnaire(analyze, plain):
    header = "session_test_id,name,trial_id,stimuli_rating,stimuli,rating_time"
    lines = table(header, 'voices,{r},{i}," {score} ",{s},900')
    assert figures(analyze(lines)) == figures(plain)
    with pytest.raises(InputError, match="--rater"):
        analyze([header.replace("name", "initials"), *lines[1:]])


def test_each_scale_of_a_likert_page_is_a_question(analyze, plain):
    header = "session_test_id,name,trial_id,stimuli_rating1,stimuli_rating2,stimuli,rating_time"
    lines = table(header, "voices,{r},{i},{score},1,{s},900")
    result = analyze(lines)
    assert figures(result) == figures(plain)
    assert means(result["test"]["measures"]["stimuli_rating2"]["systems"]) == {"new": 1, "old": 1}
    assert means(analyze(lines, score="stimuli_rating2")["systems"]) == {"new": 1, "old": 1}


def test_a_column_called_name_is_no_rater_in_an_ordinary_table(analyze):
    with pytest.raises(InputError, match="no column is named 'rater'"):
        analyze(table("name,system,item,score", "{s}_{i}.wav,{s},{i},{score}"))


def test_the_unnamed_index_that_pandas_writes_is_no_test_or_set(analyze):
    lines = [f"{number or ''},{line}" for number, line in enumerate(WIDE)]
    found = analyze(lines, wide="{system}")
    assert {name: system["mean"] for name, system in found["systems"].items()} == pytest.approx(MEANS)
    assert "sets" not in found
