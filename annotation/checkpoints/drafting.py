"""A listening test of the checkpoints that a metric cannot tell apart."""

from django.db import transaction

from annotation.checkpoints.curves import study_curves
from annotation.listening.setup.item_choice import ItemChoice
from annotation.listening.setup.lifecycle import create_test
from annotation.models import ListeningTest, Study, System
from annotation.reports.figures.curves import Curve
from annotation.reports.wording.curves import curve_title
from autometrics.errors import InputError

# More would tire raters before they had heard enough of each.
_MOST_CHECKPOINTS = 8


def shortlist(curve: Curve) -> list[System]:
    """A clear winner has no rival to be heard with, so it gets the baselines, or else the runner-up."""
    if curve.test or not curve.best:
        return []
    others = curve.level_with_best or [each.system for each in curve.baselines] or curve.ranking[1:2]
    return [curve.best, *others][:_MOST_CHECKPOINTS]


def draft_of_best(
    study: Study, *, metric: str = "", test_set: str = "", language: str = "", run: str = ""
) -> ListeningTest:
    """From the first curve that fits. Asked again for the same systems, it gives the same draft."""
    found = study_curves(study, run)
    ranked = [curve for curve in found.curves if shortlist(curve)]
    for curve in ranked:
        if (
            metric in ("", curve.key)
            and test_set in ("", curve.test_set)
            and language in ("", curve.language)
        ):
            return _draft(study, curve, f"Best checkpoints on {curve_title(curve, found.curves)}"[:200])
    known = "; ".join(", ".join(filter(None, [c.key, c.test_set, c.language])) for c in ranked)
    cure = f"These do: {known}." if known else found.verdict
    raise InputError(f"No such curve has a best checkpoint. {cure}".strip())


@transaction.atomic
def _draft(study: Study, curve: Curve, name: str) -> ListeningTest:
    systems = shortlist(curve)
    for draft in study.tests.filter(name=name, status=ListeningTest.Status.DRAFT):
        if set(draft.systems.all()) == set(systems):
            return draft
    return create_test(
        study=study,
        name=name,
        systems=systems,
        items=ItemChoice(mode="sample"),
        sets=[curve.test_set] if curve.test_set else [],
        language="" if curve.language == study.language else curve.language,
    )
