import pytest

from autometrics.errors import InputError
from autometrics.judge.rubrics import parse_rubric
from autometrics.options import Options
from evalsite.cli.flags import options_from

HEAD = 'name = "mine"\nversion = 3\ninstructions = """\n请判断回答是否正确。\n不要解释。"""\n'


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gb18030"])
def test_a_rubric_saved_on_windows_is_the_same_rubric(tmp_path, encoding):
    text = f"{HEAD}scale = [0, 5]\n"
    (tmp_path / "mine.toml").write_text(text, encoding=encoding, newline="\r\n")
    rubric = parse_rubric(options_from(Options, {"rubric": tmp_path / "mine.toml"}).judge_rubric)
    assert (str(rubric), rubric.highest, rubric.instructions) == (
        "mine v3",
        5,
        "请判断回答是否正确。\n不要解释。",
    )
    assert rubric.identity == parse_rubric(text.replace("\n", "\r\n")).identity


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{HEAD}scale = 1-10", "line 6"),
        (HEAD, "needs one of scale"),
        (f"{HEAD}scale = [10, 1]", "lowest and the highest"),
        (f"{HEAD}scale = [1, inf]", "lowest and the highest"),
        (f'{HEAD}labels = ["yes", "no"]', "a number for each label"),
        (f"{HEAD}labels = {{ yes = 1 }}", "at least two"),
        (f"{HEAD}labels = {{ yes = 1, Yes = 0 }}", "differ only in case"),
        (f"{HEAD}scale = [1, 10]\nmax_tokens = 0", "max_tokens"),
        (f"{HEAD}scales = [1, 10]", "no setting 'scales'"),
        ('name = "mine"\ninstructions = "Grade."\nscale = [1, 10]', "version"),
    ],
)
def test_a_faulty_rubric_is_refused_with_its_cause(text, message):
    with pytest.raises(InputError, match=message):
        parse_rubric(text)
