"""Raters: how they join a test, as by the open link or from Prolific, what they declare, and their codes."""

import hmac
import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple
from urllib.parse import urlencode

from django.db import transaction
from django.db.models import Max, Q
from django.utils.text import slugify
from django.utils.translation import gettext as _

from annotation import clock
from annotation.listening.coverage import outputs_of
from annotation.listening.kinds.base import language_for_raters
from annotation.listening.looks import has_raters_for_next_look
from annotation.listening.pool import IDLE_AFTER
from annotation.listening.setup.rendering import render_clips
from annotation.listening.setup.sizing import bearable_workload
from annotation.models import ListeningTest, Rater, Sitting
from autometrics.errors import InputError
from autometrics.text.languages import language_name

_PREVIEW_ITEMS = 3
# Far above any real rater's number, so that previews leave no gaps among the pseudonyms.
_FIRST_PREVIEW_NUMBER = 1_000_000_000
OTHER = "other"
_COMMON = """
    am ar bg bn ca cs da de el en es fa fi fil fr gu ha hak he hi hr hu id it ja kn ko ml mr ms nan nl no
    pa pl pt ro ru sk sr sv sw ta te th tr uk ur vi wuu yo yue zh zu
"""
_PARAMETERS = ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")
_ID = re.compile(r"[A-Za-z0-9][\w-]{0,63}", re.ASCII)


@transaction.atomic
def add_raters(test: ListeningTest, labels: Sequence[str], *, preview: bool = False) -> list[Rater]:
    """One rater, with a personal link, for each label."""
    ListeningTest.objects.select_for_update().get(pk=test.pk)
    last = test.raters.filter(preview=preview).aggregate(last=Max("number"))["last"]
    first = (last or (_FIRST_PREVIEW_NUMBER if preview else 0)) + 1
    return Rater.objects.bulk_create(
        Rater(test=test, number=number, label=label, preview=preview)
        for number, label in enumerate(labels, first)
    )


def start_preview(test: ListeningTest) -> Rater:
    """A rater whose answers are not stored. A draft has a few of its items rendered on the spot."""
    if test.status == ListeningTest.Status.PREPARING:
        raise InputError("The audio is being prepared. Preview the test once it is open.")
    if test.status == ListeningTest.Status.DRAFT:
        if not outputs_of(test).exists():
            raise InputError("This draft has nothing left to play. Edit it to choose systems and items.")
        bearable_workload(test, test.systems.all(), test.items.all())
        render_clips(test, most_items=_PREVIEW_ITEMS)
    return add_raters(test, [""], preview=True)[0]


def give_consent(rater: Rater) -> None:
    Rater.objects.filter(pk=rater.pk, consented_at=None, withdrawn=False).update(consented_at=clock.now())
    rater.refresh_from_db(fields=["consented_at"])


def declare_language(rater: Rater, language: str) -> None:
    """The first answer stands, so that nobody can go back and try another."""
    wanted = rater.test.raters_language
    fields: dict[str, object] = {"first_language": language}
    if language != wanted:
        fields["exclusion"] = rater.exclusion or f"First language is not {language_name(wanted)}"
        fields["turned_away"] = rater.test.turn_away_non_native
    Rater.objects.filter(pk=rater.pk, first_language="", withdrawn=False).update(**fields)
    rater.refresh_from_db(fields=list(fields))


def first_languages(wanted: str, *, written_in: str) -> list[tuple[str, str]]:
    """Codes and names in one alphabetical list, which gives no hint of the language that is wanted."""
    named = {code: language_for_raters(code, written_in) for code in {*_COMMON.split(), wanted}}
    # GB 18030 has the common characters in the order of their pinyin, and a slug has no accents or case.
    order = sorted(named, key=lambda code: (slugify(named[code]), named[code].encode("gb18030")))
    return [*((code, named[code]) for code in order), (OTHER, _("Another language"))]


class ProlificIds(NamedTuple):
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


class Completion(NamedTuple):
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
        rater.prolific_pid, rater.prolific_study, rater.prolific_session = prolific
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
    url = "https://app.prolific.com/submissions/complete?" + urlencode({"cc": code})
    return Completion(code, url if rater.is_from_prolific and prolifics_own else "")


def was_cut_off(rater: Rater, last: Sitting) -> bool:
    return rater.test.status == ListeningTest.Status.CLOSED and last.answered > 0 and not last.finished_at
