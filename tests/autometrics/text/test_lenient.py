"""Model-written pairs, which no native speaker has checked."""

import pytest

from autometrics.text.edits import normalise, normalise_seed, tokens_to_compare
from autometrics.text.numerals import spell_numerals


def _agree(language, first, second):
    words = language not in ("zh", "ja", "th")
    verdicts = {
        said == heard
        for pair in ((first, second), (second, first))
        for said, heard in [tokens_to_compare(*pair, language, "lenient", words=words)]
    }
    [verdict] = verdicts
    return verdict


@pytest.mark.parametrize(
    ("language", "written", "spoken"),
    [
        ("hy", "Ո՞ւր ես, ի՜նչ լավ է և։", "ուր ես ինչ լավ է ԵՎ"),
        ("bn", "সে এল৷ আমি গেলাম৷", "সে এল আমি গেলাম"),
        ("am", "ሰላም፡ነው።", "ሰላም ነው"),
        ("tr", "ILIK İzmir'de", "ılık izmirde"),
        ("az", "QIZIL İNCİ", "qızıl inci"),
        ("en", "İzmir IS ❤️ nice", "izmir is nice"),
        ("el", "ΚΑΛΟΣ ΚΑΙΡΟΣ, σ᾽αγαπώ", "καλός καιρός σ'αγαπώ"),
        ("uk", "об`єкт, пір´я, в′язень, моло́ко", "обʼєкт пір'я в’язень молоко"),
        ("uz", "oʻgʻil bogʻ", "o‘g‘il bog'"),
        ("ca", "coŀlegi il•lusió", "col·legi il·lusió"),
        ("ro", "şi ţara", "și țara"),
        ("he", "שָׁלוֹם ג׳ירפה צה״ל", "שלום ג'ירפה צה\"ל"),
        ("ko", "‘바다’라는 말", "바다라는 말"),
        ("ar", "أَكَلَ إبراهيـــم في ٱلمدرسة ٣", "اكل ابراهيم فى المدرسه 3"),
        ("fa", "يك كتاب می\u200cخرم", "یک کتاب می خرم"),
        ("en", "–3, ‑4, －5 and (−0.5)", "minus three negative four minus five and minus zero point five"),
        ("en", "-$2 at -7°C", "minus two dollars at minus seven degrees Celsius"),
        ("en", "pages 3-5 on covid-19", "pages three to five on covid nineteen"),
        ("en", "9-4=5, then - 2 more", "nine minus four five then two more"),
        ("en", "1,200 runs of version 2.0", "twelve hundred runs of version two point oh"),
        ("de", "Es sind −12 Grad", "es sind minus zwölf Grad"),
        ("ru", "до -3", "до минус 3"),
        ("ja", "気温は-3度", "気温はマイナス三度"),
        ("zh", "气温-12℃，得－3", "气温零下十二度得负三"),
        ("zh", "3-5天，5元-8元，歼-20，9−4", "三到五天五元到八元歼二十九减四"),
        ("zh", "8:05、2：30、7:00和10:20:09", "八点零五分两点半七点整和十点二十分九秒"),
        ("zh", "9:00-17:45", "九点到十七点四十五"),
        ("zh", "比分21:15，又是3:2", "比分二十一比十五又是三比二"),
        ("zh", "2021/3/09和1999.12.1", "二〇二一年三月九号和1999年12月1日"),
        ("zh", "￥1,200、¥3.50、¥8.00、¥2万和$5", "一千二百块三块五八元两万元和五美元"),
        ("zh", "2010-2015年，2023-06", "二零一零到二零一五年二零二三年六月"),
        ("zh", "明日-5~-3℃，江苏-1度，增长-2%", "明日零下五到零下三度江苏零下一度增长百分之负二"),
        ("zh", "¥12.5元", "十二点五元"),
        ("zh", "她看著書，討論著名著，穿著名牌", "她看着书讨论着名著穿着名牌"),
        ("zh", "乾 坤 裏 擡 頭", "乾坤里抬头"),
    ],
)
def test_ways_of_writing_the_same_speech_agree(language, written, spoken):
    assert _agree(language, written, spoken)


@pytest.mark.parametrize(
    ("language", "first", "second"),
    [
        ("tr", "SIK", "sik"),
        ("el", "πότε", "ποτέ"),
        ("ru", "мой", "мои"),
        ("uk", "бур'ян", "бурян"),
        ("uz", "bogʻ", "bog"),
        ("vi", "má", "ma"),
        ("th", "ป่า", "ปา"),
        ("ja", "ビール", "ビル"),
        ("ar", "على", "علي"),
        ("fa", "آب", "اب"),
        ("en", "-8", "eight"),
        ("en", "pages 3-5", "pages three minus five"),
        ("en", "a negative result", "a minus result"),
        ("fr", "−8", "8"),
        ("zh", "结果是-8", "结果是八"),
        ("zh", "3-5天", "三负五天"),
        ("zh", "8:05", "八点五十分"),
        ("zh", "比分21:15", "比分二十一点十五分"),
        ("zh", "九点半", "九点三十分"),
        ("zh", "¥3.50", "三块零五分"),
        ("zh", "三块", "三元"),
        ("zh", "¥3", "三"),
        ("zh", "著名", "着名"),
        ("zh", "乾坤", "干坤"),
        ("zh", "軟體", "软件"),
    ],
)
def test_different_speech_stays_different(language, first, second):
    assert not _agree(language, first, second)


@pytest.mark.parametrize("text", ["效果显著的著作", "这么半天那么正好", "哪吒在瞭望一片狼藉"])
def test_simplified_text_is_unchanged(text):
    assert normalise(text, "zh", "lenient") == text


def test_a_single_reading_is_plain_text():
    assert normalise("8:05花了¥3", "zh", "lenient") == "八点零五分花了三元"
    assert spell_numerals("-3", "en").split() == ["minus", "three"]
    assert spell_numerals("-3", "de") == "-3"


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("hi", "वह आया। ठीक॥", "वह आया ठीक"),
        ("ar", "هل جاء؟ نعم، جاء", "هل جاء نعم جاء"),
        ("es", "¿Qué? «¡Sí!»", "qué sí"),
        ("fr", "L'eau", "l'eau"),
        ("hy", "Ո՞ւր։", "ուր"),
        ("tr", "ILIK İL", "ılık il"),
        ("en", "¿Que? «so» İ", "¿que «so» i̇"),
        ("zh", "«好»Ab", "«好»Ab"),
    ],
)
def test_seed_removes_other_languages_punctuation_and_keeps_its_own_rules(language, text, expected):
    assert normalise_seed(text, language) == expected


@pytest.mark.parametrize(
    ("said", "written", "is_same"),
    [
        ("three dollars and twenty cents", "$3.20", True),
        ("ninety nine cents", "$0.99", True),
        ("five five five oh one nine eight", "555-0198", True),
        ("room two oh four", "Room 204.", True),
        ("a seven forty seven", "a 747", True),
        ("two thousand nineteen", "2019", True),
        ("nine a m", "9:00 AM", True),
        ("nine o'clock", "9:00", True),
        ("one two", "12", False),
        ("five zero zero", "500", False),
        ("two four", "204", False),
        ("nine p m", "9 a.m.", False),
    ],
)
def test_an_english_numeral_matches_each_usual_way_to_say_it(said, written, is_same):
    reference, heard = tokens_to_compare(said, written, "en", "lenient", words=True)
    assert (reference == heard) is is_same
