"""Raters: how they join a test, and what they declare."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import Max
from django.utils.text import slugify
from django.utils.translation import gettext as _

from annotation import clock
from annotation.listening.coverage import outputs_of
from annotation.listening.kinds.questions import language_for_raters
from annotation.listening.setup.rendering import render_clips
from annotation.listening.setup.sizing import bearable_workload
from annotation.models import ListeningTest, Rater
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
        render_clips(
            test, items=list(test.items.order_by("pk").values_list("pk", flat=True)[:_PREVIEW_ITEMS])
        )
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
