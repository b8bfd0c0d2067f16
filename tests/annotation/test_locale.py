import gettext
import os
import shutil
import subprocess
import sys

from annotation.listening.kinds.base import usual_questions
from annotation.listening.sitting.joining import OTHER, first_languages
from annotation.models import ListeningTest
from tests.conftest import ROOT

CATALOGUE = "annotation/locale/zh_Hans/LC_MESSAGES/django"


def messages(compiled):
    with compiled.open("rb") as file:
        return {source: text for source, text in gettext.GNUTranslations(file)._catalog.items() if source}


def test_the_compiled_translation_is_that_of_the_po_file(tmp_path):
    subprocess.run(["msgfmt", "--check", "-o", tmp_path / "fresh.mo", ROOT / f"{CATALOGUE}.po"], check=True)
    assert messages(tmp_path / "fresh.mo") == messages(ROOT / f"{CATALOGUE}.mo"), "Run 'make messages'."


def test_every_string_in_the_source_is_translated(tmp_path):
    shutil.copytree(ROOT / "templates", tmp_path / "templates")
    shutil.copytree(ROOT / "annotation", tmp_path / "code", ignore=shutil.ignore_patterns("locale", "*.flac"))
    (tmp_path / "locale").mkdir()
    # With no settings, Django writes a new catalogue into the folder that it runs in.
    env = {name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"}
    subprocess.run(
        [sys.executable, "-m", "django", "makemessages", "-l", "en"], cwd=tmp_path, env=env, check=True
    )
    filled = subprocess.check_output(["msgen", tmp_path / "locale/en/LC_MESSAGES/django.po"])
    subprocess.run(["msgfmt", "--use-fuzzy", "-o", tmp_path / "source.mo", "-"], input=filled, check=True)
    assert set(messages(tmp_path / "source.mo")) == set(messages(ROOT / f"{CATALOGUE}.mo"))


def test_a_chinese_study_asks_in_chinese_and_reports_in_english():
    (question,) = usual_questions(ListeningTest(kind="mos", language="zh"))
    assert (question["heading"], question["name"]) == ("自然度", "Naturalness")


def test_first_languages_are_named_in_the_language_of_the_page():
    names = dict(first_languages("zh", written_in="zh"))
    assert (names["zh"], names["yue"], names["en"]) == ("普通话", "粤语", "英语")
    assert [code for code, name in names.items() if name.isascii() and code != OTHER] == []
