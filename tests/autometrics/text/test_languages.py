import pytest

from autometrics.errors import InputError
from autometrics.options import BatchOptions
from autometrics.reading.batches.reading import open_batch
from autometrics.suites import read_suite
from autometrics.text.languages import language_code, language_in_names, languages_of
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
    assert languages_of(texts) == codes.split()


@pytest.mark.parametrize(
    "text", ["Добрый день", "صباح الخير", "नमस्ते दुनिया", "Καλημέρα", "שלום", "Купи iPhone"]
)
def test_a_shared_script_asks_for_the_language(tmp_path, text):
    with pytest.raises(InputError, match="--language"):
        languages_of(["Hello.", text])
    write_files(tmp_path, {"items.csv": f"id,text,question,answer\nu1,{text},{text},{text}\n"})
    with open_batch(tmp_path) as batch:
        assert "--language" in str(batch.errors[0])
    with open_batch(tmp_path, BatchOptions(language="uk")) as batch:
        assert (batch.errors, batch.items["u1"].language) == ([], "uk")
    for suite in ("asr", "qa"):
        with pytest.raises(InputError, match="--language"):
            read_suite(suite, tmp_path / "items.csv")


GERMAN = ["Morgen früh holen wir die Kinder vom Bahnhof ab.", "Das Wetter soll am Sonntag besser werden."]
FRENCH = ["Nous irons chercher les enfants à la gare demain.", "Il devrait faire meilleur ce dimanche."]
ENGLISH = ["We will fetch the children from the station tomorrow.", "Sunday should be warmer than today."]


@pytest.mark.parametrize(
    ("name", "code"),
    {
        **{"de": "de", "hard_zh": "zh", "to_hard_en": "en", "to_ko": "ko", "zh_rhyme": "zh", "test-fr": "fr"},
        **{"cmn_hans_cn": "zh", "yue_hant_hk": "yue", "es_419": "es", "sv-SE": "sv", "mls_dutch": "nl"},
        **dict.fromkeys(
            ["to", "in", "tts", "dev", "test", "data", "my_data", "de-noised", "zero_shot", "v2"], ""
        ),
    }.items(),
)
def test_a_whole_name_states_a_language(name, code):
    assert language_in_names([name]) == code


@pytest.mark.parametrize(
    ("texts", "expected", "code"),
    [
        (GERMAN, "", "de"),
        (FRENCH, "", "fr"),
        (ENGLISH, "", "en"),
        ([text.upper() for text in ENGLISH], "", "en"),
        (["Rio de Janeiro", "La La Land"], "", "en"),
        (["Guten Morgen, wie geht es Ihnen?", "Danke, sehr gut."], "", "de"),
        (["Xin chào các bạn.", "Hôm nay trời đẹp quá."], "", "vi"),
        (["Guten Morgen.", "Danke schön.", "Bis später."], "", "de"),
        (["Hola, ¿cómo estás?", "Muy bien, gracias."], "", "es"),
        (["José is here.", "Call Björk.", "A naïve résumé."], "", "en"),
        (["São Paulo", "Zürich", "Málaga"], "", "en"),
        (["这个 project 的 deadline 是 tomorrow", "我去 check 一下 schedule"], "cs", "zh"),
        (["Hallo."], "de", "de"),
        (["Добрый день", "iPhone"], "ru", "ru"),
        (["打开 GitHub", "Thank you."], "zh", "zh"),
        (ENGLISH, "it", "en"),
        (ENGLISH, "ml", "en"),
        (["Thank you very much."], "no", "en"),
        (FRENCH, "de", "fr"),
        (["今天天气很好"], "de", "zh"),
        (["\0\x85 Good\ud800 morning to all of you, and welcome to the show. \uffff"], "", "en"),
    ],
)
def test_the_expected_language_holds_unless_the_texts_rule_it_out(texts, expected, code):
    assert languages_of(texts, expected) == [code] * len(texts)


def test_a_standard_variety_has_its_languages_usual_code():
    codes = {"arb": "ar", "npi": "ne", "swh": "sw", "arz": "arz", "yue": "yue", "tw": "tw"}
    assert {code: language_code(code) for code in codes} == codes


def test_a_table_in_two_latin_languages_is_asked_about():
    texts = [f"{text} {'Ja.' * n}" for text in GERMAN for n in range(3)]
    texts += [f"{text} {'Yes.' * n}" for text in ENGLISH for n in range(3)]
    with pytest.raises(InputError, match=r"seem to be in.*'language' column"):
        languages_of(texts)


def test_a_few_lines_in_other_languages_are_asked_about():
    english = [f"{text} It is day {n}." for text in ENGLISH for n in range(10)]
    assert set(languages_of([*english, GERMAN[0]])) == {"en"}
    with pytest.raises(InputError, match="English and German and French"):
        languages_of([*english, *GERMAN, FRENCH[0]])


def test_each_set_takes_the_language_of_its_folder(tmp_path):
    texts = {"de": "Hallo.", "ru": "Привет.", "hard_zh": "Wi-Fi 6 很快", "to_en": "Hello."}
    for folder, text in texts.items():
        write_files(tmp_path, {f"{folder}/text": f"u_1 {text}\n", f"{folder}/prompt_text": "u_1 x\n"})
    with open_batch(tmp_path, usual_language="fr") as batch:
        assert {item.test_set: item.language for item in batch.items.values()} == {
            **{"de": "de", "ru": "ru", "hard_zh": "zh", "to_en": "en"}
        }
        assert "de: The language was taken to be German. If that is wrong" in "".join(batch.read_as)
    assert read_suite("asr", tmp_path / "de")[1].items[0].language == "de"
    assert read_suite("asr", tmp_path / "de", "nl")[1].items[0].language == "nl"


def test_fleurs_names_its_chinese_languages():
    assert [*map(language_code, ["Mandarin Chinese", "Cantonese Chinese"])] == ["zh", "yue"]
