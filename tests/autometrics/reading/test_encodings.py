import pytest

from autometrics.errors import InputError
from autometrics.reading.tables.text import (
    TableError,
    encoding_of_zip_names,
    guess_encoding,
    read_lines,
    text_encoding,
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t.csv"


def read(path, content, **options):
    path.write_bytes(content)
    return [line for _, line in read_lines(path, name="t.csv", **options)]


@pytest.mark.parametrize(
    ("lines", "encoding", "language"),
    [
        (["a,오늘은 날씨가 좋습니다.", "b,학교에 갑니다."], "cp949", None),
        (["a,今日は天気がいいですね。", "b,駅まで歩きます。"], "cp932", None),
        (["a,テンプレート", "b,リダイレクト"], "cp932", "ja"),
        (["a,Ağustos ayında"], "cp1254", "tr"),
        (["a,สวัสดี"], "cp874", "th"),
        (["a,今日は天気がいいですね。"], "gb18030", "ja"),
        (["a,Il file è vuoto."], "cp1252", None),
        (["a,„Viel Spaß“, sagte er"], "cp1252", None),
        (["a,價格是五百～六百元，對嗎？"], "cp950", None),
        (["a,It’s “late”", "b,We’ll go—now…"] * 20, "gb18030", None),
        ([f"r{n},模型{'ABCD'[n % 4]},4" for n in range(200)], "gb18030", None),
        (["a,plain words"] * 100_000 + ["b,今天天气很好。"], "gb18030", None),
        (["MZ01|Ça va"], "cp1252", None),
        (['a,<?xml version="1.0" encoding="gb2312"?>你好'], "utf-8", None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_text_is_read_as_it_was_saved_and_again_under_the_name_shown(path, lines, encoding, language):
    content = "\r\n".join(lines).encode(encoding)
    assert read(path, content, language=language) == lines
    assert read(path, content, encoding=text_encoding(path, name="t.csv", language=language)) == lines


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("a,café\nb,".encode() + "it’s\n".encode("cp1252"), 2),
        ("a,fine\nb,it’s\nc,".encode() + "你好\n".encode("gbk"), 3),
        ("a,你好世界\nb,再见".encode()[:-1], 2),
        ("a,fine\rb,Größe\rc,Köln".encode().replace(b"\xc3\xb6l", b"\xc3l"), 3),
        ("id,text\na,Добрый вечер и до свидания\n".encode("cp1251"), 2),
    ],
)
def test_damaged_utf8_and_unlisted_scripts_do_not_pass_as_another_encoding(path, content, line):
    with pytest.raises(TableError, match=f"line {line}: is not UTF-8.*--encoding"):
        read(path, content)


def test_a_stated_encoding_overrides_the_guess(path):
    assert read(path, "a,Łódź".encode("cp1250"), encoding="windows-1250") == ["a,Łódź"]
    with pytest.raises(TableError, match="line 1: is not ASCII"):
        read(path, "a,Łódź".encode("cp1250"), encoding="ascii")


@pytest.mark.parametrize("name", ["klingon", "base64", "utf\0"])
def test_a_name_that_is_no_encoding_is_refused(path, name):
    with pytest.raises(InputError, match="is not an encoding"):
        read(path, b"a", encoding=name)


def test_guess_encoding_still_names_a_codec():
    assert guess_encoding("今天天气很好".encode("gbk")) == "gb18030"
    assert guess_encoding("Добрый вечер".encode("cp1251"), language="ru") == "cp1251"
    assert guess_encoding("Добрый вечер и до свидания".encode("cp1251")) is None


@pytest.mark.parametrize(
    ("folder", "encoding", "language"),
    [("模型", "gbk", None), ("새로운 모델", "cp949", None), ("модель", "cp866", "ru")],
)
def test_one_folder_name_repeated_through_a_zip_is_read(folder, encoding, language):
    names = "\n".join(f"{folder}/u{n}.wav" for n in range(300))
    written = names.encode(encoding)
    assert written.decode(encoding_of_zip_names(written, language)) == names
