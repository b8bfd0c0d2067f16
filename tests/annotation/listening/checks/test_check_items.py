import pytest

from annotation.audio_store import store_sound
from annotation.models import Output
from tests.annotation.listening.helpers import make_open_test, seat_rater
from tests.factories import make_study, tone

pytestmark = pytest.mark.django_db


def test_attention_checks_do_not_keep_to_the_few_sentences_that_are_long_enough_to_hide_one():
    study = make_study(systems="abcd", items=12)
    for output in Output.objects.filter(item__key__in=["utt0", "utt1"]):
        Output.objects.filter(pk=output.pk).update(audio=store_sound(tone(200 + output.pk, seconds=6)))
    test = make_open_test(study, seed=1)
    checked = [
        list(seat_rater(test).trials.filter(purpose="attention").values_list("item", flat=True))
        for _ in range(10)
    ]
    assert all(len(set(items)) == len(items) == 4 for items in checked)
    assert len({item for items in checked for item in items}) > 6
