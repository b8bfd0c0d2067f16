import pytest

from annotation.imports.score_tables import import_score_table
from annotation.models import Score
from autometrics.errors import InputError


def upload(study, tmp_path, *cells):
    rows = "".join(f'alpha,utt{number},"{cell}"\n' for number, cell in enumerate(cells))
    (file := tmp_path / "t.csv").write_text(f"system,item,latency\n{rows}")
    return import_score_table(study, file, name="t.csv", tool="timer", better="lower")


@pytest.mark.parametrize("other", ["868", "12.5"])
def test_a_comma_that_marks_thousands_is_refused(study, tmp_path, other):
    with pytest.raises(InputError, match="line 2: latency is '1,089'"):
        upload(study, tmp_path, "1,089", other)
    assert not Score.objects.exists()


@pytest.mark.parametrize(("other", "value", "warnings"), [("3,5", 3.5, 0), ("4,120", 4.12, 1)])
def test_a_decimal_comma_is_read_with_a_warning_if_nothing_settles_it(
    study, tmp_path, other, value, warnings
):
    imported = upload(study, tmp_path, "1,089", other)
    assert sorted(Score.objects.values_list("value", flat=True)) == [1.089, value]
    assert len(imported.warnings) == warnings
    assert str(imported) == "Added 2 scores. The metrics are: latency."


@pytest.mark.parametrize(("other", "warnings"), [("868", 1), ("4", 0), ("868.5", 0)])
def test_a_point_that_may_mark_thousands_gets_a_warning(study, tmp_path, other, warnings):
    assert len(upload(study, tmp_path, "1.089", other).warnings) == warnings
