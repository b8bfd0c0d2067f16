import pytest

import earwitness
from annotation.models import Score
from annotation.scoring.control import request_scoring
from tests.batch_files import write_files
from tests.factories import tone
from tests.jobs import run_pending
from tests.recognisers import ScriptedRecogniser

# Five characters and two words, or 5 + 9 letters. One word is wrong, in one of its letters.
SAID, HEARD = "请打开 WiFi 和 email 吧。", "請打開wifi和 emails 吧"


@pytest.fixture(autouse=True)
def recogniser(monkeypatch, tmp_path):
    monkeypatch.setenv("EARWITNESS_HOME", str(tmp_path / "home"))
    return ScriptedRecogniser(monkeypatch, lambda sound: HEARD)


def scored(folder, text):
    files = {"items.csv": f"id,text\nu1,{text}\n", "a/u1.wav": tone().to_wav()}
    return earwitness.score(write_files(folder, files)).to_dict()["items"][0]


def test_code_switched_mandarin_gets_the_mixed_rate_beside_the_protocols_cer(recogniser, tmp_path):
    row = scored(tmp_path / "mixed", SAID)
    assert row["mer"] == pytest.approx(100 * 1 / 7)
    assert row["cer"] == pytest.approx(100 * 3 / 14)  # the protocol also counts W and F against w and f
    assert recogniser.calls == 1
    assert "mer" not in scored(tmp_path / "plain", "请打开[laugh]窗户。")


def test_a_study_gets_it_without_being_asked(study):
    study.items.exclude(key="utt0").update(language="zh", text=SAID)
    request_scoring(study)
    run_pending()
    rates = Score.objects.filter(recipe__metric="mer").values_list("recipe__language", "value")
    assert {(language, round(value, 2)) for language, value in rates} == {("zh", 14.29)}
