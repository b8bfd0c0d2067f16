from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import connection

from annotation.listening.pool import stock_of
from annotation.listening.sitting import sittings
from annotation.listening.sitting.joining import add_raters
from annotation.models import Sitting
from tests.annotation.listening.helpers import make_open_test
from tests.factories import make_study

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def start_together(monkeypatch):
    """Every rater is waiting for their turn before any of them plans."""

    def start(raters):
        everyone, turn_to_plan = Barrier(len(raters)), sittings._turn_to_plan
        monkeypatch.setattr(sittings, "_turn_to_plan", lambda pk: (everyone.wait(30), turn_to_plan(pk))[1])

        def begin(rater):
            try:
                return sittings.start_sitting(rater)
            finally:
                connection.close()

        with ThreadPoolExecutor(len(raters)) as pool:
            return list(pool.map(begin, raters))

    return start


def test_raters_who_start_together_share_out_the_items_evenly(start_together):
    test = make_open_test(make_study(items=12), design="spread", items_per_rater=2, target=12)
    first, *others = add_raters(test, [""] * 6)
    sittings.start_sitting(first)
    start_together(others)
    assert list(stock_of(test).pool().raters.values()) == [1] * 24


def test_a_rater_who_starts_in_several_tabs_gets_one_sitting(start_together):
    [rater] = add_raters(make_open_test(make_study()), [""])
    assert set(start_together([rater] * 4)) == {Sitting.objects.get()}
