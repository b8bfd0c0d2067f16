"""Joining by the open link or from Prolific, and the code that a rater leaves with."""

import hmac
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.db import transaction
from django.db.models import Q

from annotation import clock
from annotation.listening.looks import has_raters_for_next_look
from annotation.listening.pool import IDLE_AFTER
from annotation.listening.sitting.joining import add_raters
from annotation.models import ListeningTest, Rater, Sitting
from autometrics.errors import InputError

_PARAMETERS = ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")
_ID = re.compile(r"[A-Za-z0-9][\w-]{0,63}", re.ASCII)


@dataclass(frozen=True)
class ProlificIds:
    participant: str
    study: str
    session: str


def read_prolific_ids(query: Mapping[str, object]) -> ProlificIds | None:
    """None for a link that is not Prolific's. A placeholder is no id: all who used it would be one rater."""
    if not any(name in query for name in _PARAMETERS):
        return None
    given = [str(query.get(name, "")).strip() for name in _PARAMETERS]
    ids = ProlificIds(*(text if _ID.fullmatch(text) and text not in _PARAMETERS else "" for text in given))
    if not ids.participant:
        raise InputError("The link has no Prolific ID.")
    return ids


def link_for_prolific(open_link: str) -> str:
    """The study URL, with the placeholders that Prolific fills in for each participant."""
    return open_link + "?" + "&".join(name + "={{%" + name + "%}}" for name in _PARAMETERS)


def completion_url(code: str) -> str:
    return "https://app.prolific.com/submissions/complete?" + urlencode({"cc": code})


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


def prolific_rater(test: ListeningTest, prolific: ProlificIds) -> Rater | None:
    pid = prolific.participant
    return test.raters.filter(Q(prolific_pid=pid) | Q(prolific_fingerprint=fingerprint(test, pid))).first()


def is_proven(rater: Rater, prolific: ProlificIds, remembered: Collection[str]) -> bool:
    """Many researchers know a Prolific id, so it takes their session's id too, or their browser."""
    same_session = bool(prolific.session) and hmac.compare_digest(prolific.session, rater.prolific_session)
    return same_session or rater.token in remembered


def remembered_rater(test: ListeningTest, remembered: Collection[str]) -> Rater | None:
    """Of the tokens that a browser holds: someone who was turned away, or else the last to join."""
    raters = test.raters.filter(Q(withdrawn=False) | Q(turned_away=True), token__in=remembered)
    return raters.order_by("turned_away", "by_open_link").last()


def may_have_left(rater: Rater) -> bool:
    """Whether someone else may be at their computer by now."""
    last = rater.sittings.last()
    seen = last.active_at if last else rater.consented_at
    return bool(last and last.finished_at) or not seen or clock.now() - seen > IDLE_AFTER


def fingerprint(test: ListeningTest, prolific_pid: str) -> str:
    """Knows an id again without holding it, and matches nothing in another test."""
    return hmac.new(test.open_link_token.encode(), prolific_pid.encode(), "sha256").hexdigest()


@transaction.atomic
def admit(test: ListeningTest, prolific: ProlificIds | None = None) -> Rater | None:
    """The rater for someone who has just consented, or who has that Prolific id. None if the link is full."""
    # Under the lock, two people cannot take the last place, nor one person two places.
    test = ListeningTest.objects.select_for_update().get(pk=test.pk)
    if prolific and (known := prolific_rater(test, prolific)):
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


def completion_of(rater: Rater, last: Sitting | None) -> Completion | None:
    """The code that the rater has earned: by finishing a sitting, or by working until the test closed."""
    if rater.turned_away:
        code = prolifics_own = rater.test.screen_out_code
    else:
        has_earned = last and (last.finished_at or last.number > 1 or was_cut_off(rater, last))
        code, prolifics_own = rater.completion_code if has_earned else "", rater.test.completion_code
    if not code:
        return None
    return Completion(code, completion_url(code) if rater.is_from_prolific and prolifics_own else "")


def was_cut_off(rater: Rater, last: Sitting) -> bool:
    return rater.test.status == ListeningTest.Status.CLOSED and last.answered > 0 and not last.finished_at


def _code_field(label: str, help_text: str) -> forms.RegexField:
    return forms.RegexField(
        r"^[A-Za-z0-9][A-Za-z0-9_-]*\Z",
        label=label,
        help_text=help_text,
        max_length=64,
        required=False,
        strip=True,
        error_messages={"invalid": "Give the code alone, such as C1A2B3C4, without the address around it."},
    )


class RecruitingForm(forms.ModelForm[ListeningTest]):
    open_link_cap = forms.IntegerField(
        label="Most raters by the open link",
        help_text="Empty means no limit. Those who are turned away or withdraw give their place back.",
        min_value=1,
        max_value=1_000_000,
        required=False,
    )
    completion_code = _code_field(
        "Completion code", "Copy it from Prolific. Without one, each rater gets a code of their own."
    )
    screen_out_code = _code_field(
        "Screen-out code", "Prolific's code for those whom the screening turns away."
    )

    class Meta:
        model = ListeningTest
        fields = ["open_link_cap", "completion_code", "screen_out_code"]

    def clean(self) -> dict[str, Any]:
        code = self.cleaned_data.get("screen_out_code")
        if code and code == self.cleaned_data.get("completion_code"):
            self.add_error("screen_out_code", "Use a different code, or those turned away count as finished.")
        return self.cleaned_data

    def apply(self) -> None:
        """Saves these fields alone, so that it cannot undo an opening or closing made meanwhile."""
        self.instance.save(update_fields=self.Meta.fields)
