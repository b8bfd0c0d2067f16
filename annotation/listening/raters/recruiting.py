"""Joining by the open link, and the code that a rater leaves with."""

import hmac
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Q

from annotation import clock
from annotation.listening.looks import has_raters_for_next_look
from annotation.listening.raters.prolific import ProlificIds, completion_url
from annotation.listening.sitting.joining import add_raters
from annotation.models import ListeningTest, Rater


@dataclass(frozen=True)
class Completion:
    code: str
    url: str
    """Empty unless Prolific would know both the rater and the code."""


def places_taken(test: ListeningTest) -> int:
    """A rater who was turned away or withdrew gives their place back."""
    return test.raters.filter(by_open_link=True, turned_away=False, withdrawn=False).count()


def is_full(test: ListeningTest) -> bool:
    return test.open_link_cap is not None and places_taken(test) >= test.open_link_cap


def returning_rater(test: ListeningTest, prolific: ProlificIds | None, remembered: str = "") -> Rater | None:
    """A Prolific id wins over the token that a browser remembers, because people share computers."""
    if prolific:
        pid = prolific.participant
        return test.raters.filter(
            Q(prolific_pid=pid) | Q(prolific_fingerprint=fingerprint(test, pid))
        ).first()
    return test.raters.filter(Q(withdrawn=False) | Q(turned_away=True), token=remembered).first()


def fingerprint(test: ListeningTest, prolific_pid: str) -> str:
    """Knows an id again without holding it, and matches nothing in another test."""
    return hmac.new(test.open_link_token.encode(), prolific_pid.encode(), "sha256").hexdigest()


@transaction.atomic
def admit(test: ListeningTest, prolific: ProlificIds | None = None) -> Rater | None:
    """The rater for someone who has just consented; None when the link is full."""
    # Under the lock, two people cannot take the last place, nor one person two places.
    test = ListeningTest.objects.select_for_update().get(pk=test.pk)
    if prolific and (known := returning_rater(test, prolific)):
        return known
    if is_full(test) or has_raters_for_next_look(test):
        return None
    rater = add_raters(test, [""])[0]
    rater.by_open_link, rater.consented_at = True, clock.now()
    if prolific:
        rater.prolific_pid = prolific.participant
        rater.prolific_study, rater.prolific_session = prolific.study, prolific.session
    rater.save()
    return rater


def completion_of(rater: Rater, *, finished: bool) -> Completion | None:
    """The code that the rater has earned, if any. `finished` says whether they completed a sitting."""
    if rater.turned_away:
        code = prolifics_own = rater.test.screen_out_code
    else:
        code, prolifics_own = rater.completion_code if finished else "", rater.test.completion_code
    if not code:
        return None
    return Completion(code, completion_url(code) if rater.prolific_pid and prolifics_own else "")
