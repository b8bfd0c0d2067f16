import pytest

from annotation.ratings_files.columns import read_columns
from autometrics.errors import InputError
from autometrics.options import BatchOptions, RatingsOptions
from autometrics.reading.batches.reading import open_batch
from autometrics.reading.tables.rows import read_table
from autometrics.reading.tables.text import InputFile, TableError, encoding_of_zip_names

MANDARIN = ["a,今天天气很好，我们一起去公园散步。", "b,他说这个问题不是一天就能解决的。"]
ENGLISH = [f"u{n},The kettle is on the stove and the gate is closed." for n in range(3000)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t.csv"


def read(path, content, language=None, encoding=None):
    path.write_bytes(content)
    return [line for _, line in InputFile(path, language, encoding, "t.csv").lines()]


@pytest.mark.parametrize(
    ("lines", "encoding", "language"),
    [
        (["a,오늘은 날씨가 좋습니다.", "b,학교에 갑니다."], "cp949", None),
        (["a,今日は天気がいいですね。", "b,駅まで歩きます。"], "cp932", None),
        (["a,テンプレート", "b,リダイレクト"], "cp932", "ja"),
        (["a,Ağustos ayında"], "cp1254", "tr"),
        (["a,สวัสดี", "b,วันนี้อากาศดี"], "cp874", "th"),
        (["a,今日は天気がいいですね。"], "gb18030", "ja"),
        (["id,text", "a,今天天气很好。"], "gb18030", "zh"),
        (["a,Il file è vuoto."], "cp1252", None),
        (["a,„Viel Spaß“, sagte er"], "cp1252", None),
        (["a,價格是五百～六百元，對嗎？"], "cp950", None),
        ([*ENGLISH[:40], "b,It’s “late”, isn’t it?", *ENGLISH[:40]], "cp1252", None),
        (MANDARIN, "gb18030", None),
        (ENGLISH + MANDARIN * 20, "gb18030", None),
        (ENGLISH + MANDARIN, "utf-8", None),
        (
            ["id,text,speaker", "u_1,Zoë Füdé-Niçsôtü,Ann", "u_2,Good night café.,Bo", "u_3,See you.,Ann"],
            "utf-8",
            None,
        ),
        (["id,text", "u0,Größe und Grüße aus München.", "u1,Die Tür war schön geöffnet."], "cp1252", None),
        (['a,<?xml version="1.0" encoding="gb2312"?>你好'], "utf-8", None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_text_is_read_as_it_was_saved_and_again_under_the_name_shown(path, lines, encoding, language):
    content = "\r\n".join(lines).encode(encoding)
    assert read(path, content, language=language) == lines
    assert read(path, content, encoding=InputFile(path, language=language).encoding) == lines


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("\n".join(MANDARIN).encode()[:-1], 2),
        ("\n".join(MANDARIN).encode() + "\nc,你好".encode("gbk"), 3),
        ("\r".join(MANDARIN * 9).encode().replace("题".encode(), b"\xe9\xa2", 1), 2),
        ("id,text\na,Добрый вечер и до свидания\n".encode("cp1251"), 2),
    ],
)
def test_damaged_utf8_and_unlisted_scripts_do_not_pass_as_another_encoding(path, content, line):
    with pytest.raises(TableError, match=f"line {line}: is not UTF-8.*--encoding"):
        read(path, content)


def test_a_guess_that_is_not_unicode_shows_a_value_to_check(path):
    def how_read(encoding, stated=None):
        path.write_bytes("id,text\nu1,Plain words.\nu2,Größe und Grüße\n".encode(encoding))
        with open_batch(path.parent, BatchOptions(language="de", encoding=stated or "")) as batch:
            return batch.read_as[0]

    assert "“Größe und Grüße”. If that is wrong, give --encoding." in how_read("cp1252")
    assert "--encoding" not in how_read("utf-8") + how_read("utf-16") + how_read("cp1252", "cp1252")


def test_a_few_chinese_names_among_ratings_are_shown_however_they_were_read(path):
    path.write_bytes("rater,system,item,score\nr1,base,u1,3\nr1,模型,u1,4\n".encode("gbk"))
    read = read_columns(path, "t.csv", RatingsOptions())
    assert f"“{read['system'].at(1)}”" in read.source.file.doubt
    assert read_columns(path, "t.csv", RatingsOptions(encoding="gbk"))["system"].at(1) == "模型"


def test_a_stated_encoding_overrides_the_guess(path):
    assert read(path, "a,Łódź".encode("cp1250"), encoding="windows-1250") == ["a,Łódź"]
    with pytest.raises(TableError, match="line 1: is not ASCII"):
        read(path, "a,Łódź".encode("cp1250"), encoding="ascii")


@pytest.mark.parametrize("name", ["klingon", "base64", "utf\0"])
def test_a_name_that_is_no_encoding_is_refused(path, name):
    with pytest.raises(InputError, match="is not an encoding"):
        read(path, b"a", encoding=name)


@pytest.mark.parametrize(
    ("folder", "encoding", "language"),
    [
        ("模型", "utf-8", None),
        ("模型", "gbk", None),
        ("模型", "gbk", "zh"),
        ("새로운 모델", "cp949", None),
        ("модель", "cp866", "ru"),
    ],
)
def test_one_folder_name_repeated_through_a_zip_is_read(folder, encoding, language):
    names = "\n".join(f"{folder}/u{n}.wav" for n in range(300))
    written = names.encode(encoding)
    assert written.decode(encoding_of_zip_names(written, language)) == names


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_short_utf8_file_of_word_pieces_is_read_as_utf8(path, encoding):
    lines = ["a_1 ▁WE▁SAT▁BY▁A▁FIRE", "a_2 Perhaps it says stories.</think>And told some old stories."]
    assert read(path.with_name("text"), "".join(f"{line}\n" for line in lines).encode(encoding)) == lines


def test_a_guess_is_shown_once_for_a_file_that_has_no_line_of_its_own(path, caplog):
    path.write_bytes("\n".join(["id,text", *MANDARIN]).encode("gbk"))
    assert len([*read_table(path), *read_table(path), *InputFile(path).with_warning().lines()]) == 7
    [warning] = caplog.messages
    assert "今天天气很好" in warning and "--encoding" in warning
