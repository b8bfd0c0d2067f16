import pytest

from annotation.models import Turn
from tests.annotation.listening.helpers import first_trial, make_open_test, seat_rater
from tests.factories import make_study

pytestmark = pytest.mark.django_db


def test_raters_read_what_was_to_be_said_and_the_original_is_kept(client, clock):
    study, tagged = make_study(items=1), "<speak>So [laughter] 3 < 5?</speak>"
    study.items.update(text=tagged, question="What is <div> for?")
    item = study.items.get()
    item.turns.all().delete()
    for position, text in enumerate(["[sighs] Well.", "[cough]", item.question]):
        Turn.objects.create(item=item, position=position, text=text)
    payload = first_trial(client, seat_rater(make_open_test(study, show_text=True)).rater)
    assert payload["text"] == "So 3 < 5?"
    assert [turn["text"] for turn in payload["turns"]] == ["Well.", "What is <div> for?"]
    assert study.items.get().text == tagged
