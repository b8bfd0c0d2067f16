import pytest

from autometrics.errors import InputError
from autometrics.reading.batches.reading import open_batch
from autometrics.suites import read_suite
from autometrics.text.languages import languages_by_script
from tests.batch_files import write_files


@pytest.mark.parametrize(
    ("texts", "codes"),
    [
        (["안녕하세요", "BTS", "물 주세요", "123"], "ko ko ko ko"),
        (["東京駅", "ありがとう", "新幹線"], "ja ja ja"),
        (["สวัสดี", "iPhone รุ่นใหม่"], "th th"),
        (["我们这里说话", "他们还没来", "ありがとうございます"], "zh zh ja"),
        (["奈雪の茶今天开了一家新的门店", "Good morning."], "zh en"),
        (["It is cold today.", "Shut the door now.", "안녕하세요"], "en en ko"),
        (["An α particle.", "Él llegó.", "She wrote 안녕 on the card and left it there."], "en en en"),
        (["<speak><prosody rate='slow'>안녕</prosody></speak>"], "ko"),
    ],
)
def test_a_script_of_its_own_settles_the_language(texts, codes):
    assert languages_by_script(texts) == codes.split()


@pytest.mark.parametrize(
    "text", ["Добрый день", "صباح الخير", "नमस्ते दुनिया", "Καλημέρα", "שלום", "Купи iPhone"]
)
def test_a_shared_script_asks_for_the_language(tmp_path, text):
    with pytest.raises(InputError, match="--language"):
        languages_by_script(["Hello.", text])
    write_files(tmp_path, {"items.csv": f"id,text,question,answer\nu1,{text},{text},{text}\n"})
    with open_batch(tmp_path) as batch:
        assert "--language" in str(batch.errors[0])
    with open_batch(tmp_path, "uk") as batch:
        assert (batch.errors, batch.items["u1"].language) == ([], "uk")
    for suite in ("asr", "qa"):
        with pytest.raises(InputError, match="--language"):
            read_suite(suite, tmp_path / "items.csv")
