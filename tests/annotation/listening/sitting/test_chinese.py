"""No page shows English to a rater of a test in Mandarin."""

import html
import re

import pytest
from django.test import Client

from annotation.judge_audit import open_audit
from annotation.listening.kinds.base import KINDS
from annotation.listening.setup.lifecycle import close_test
from annotation.listening.simulation import answer_trial
from annotation.listening.sitting.sittings import current_trial
from tests.annotation.judge_audit.test_audit import judged_study
from tests.annotation.listening.browsing import link_to, make_test_of_kind

pytestmark = pytest.mark.django_db

# "return" is the word on Prolific's own button, given beside its translation.
_NAMES = {"return", "Earwitness", "Prolific", "JavaScript", "Cookie", "cookie", "Enter"}
_WORDING = r"(?:aria-label|aria-valuetext|data-(?!key|asks|form|reloads|shortcut|middle)[\w-]+)=\"([^\"]*)\""


def english_in(page):
    trial = page.context.get("trial") or {}
    written = re.sub(r"<script.*?</script>|<code.*?</code>", "", page.text, flags=re.DOTALL)
    shown = [re.sub(r"<[^>]*>", " ", written), *re.findall(_WORDING, written), str(trial.get("passages", ""))]
    return set(re.findall(r"[A-Za-z]{3,}", re.sub(r"\{\w+\}", "", html.unescape(" ".join(shown))))) - _NAMES


def every_page(test):
    client, link = Client(), link_to(test)
    yield client.get(link)
    yield client.get(f"{link}?PROLIFIC_PID=")
    own = client.post(f"{link}?PROLIFIC_PID=anna", {"consent": "on"}).url
    yield Client().get(f"{link}?PROLIFIC_PID=anna")
    yield client.get(own)
    yield client.post(own, {"language": "zh"}, follow=True)
    yield client.post(own, {"start": ""}, follow=True)
    trial = current_trial(test.raters.get().sittings.get())
    while trial := answer_trial(trial, lambda output, question: 1):
        yield client.get(own)
    yield client.get(f"{own}?already-answered")
    yield client.get(link)
    yield client.get(f"{own}withdraw/")
    yield client.post(f"{own}withdraw/", {"erase": ""}, follow=True)
    close_test(test)
    yield client.get(link)


@pytest.mark.parametrize("kind", KINDS)
def test_no_page_of_a_listening_test_shows_english(kind):
    test = make_test_of_kind(kind, language="zh", allow_marks=True, allow_comments=True, volume_step=True)
    assert set().union(*map(english_in, every_page(test))) == set()


@pytest.mark.parametrize("suite", ["paralinguistic", "translation", "instructions", "qa"])
def test_no_page_of_an_audit_shows_english(suite):
    study = judged_study(suite)
    study.language = "zh"
    study.save()
    facts = {"task": "voice_tone", "label": "童声", "source_language": "de", "criterion": "简短"}
    study.items.update(language="zh", question="是谁？", reference="孩子。", facts=facts)
    assert set().union(*map(english_in, every_page(open_audit(study, size=2, raters=2, seed=1)))) == set()
