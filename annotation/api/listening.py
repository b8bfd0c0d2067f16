"""Listening tests, from draft to closed, and their raters' links."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import OpenApiParameter
from rest_framework.exceptions import NotFound, ValidationError
from rest_framework.request import Request

from annotation.api.base import Routes, changed, record
from annotation.api.listening_shapes import (
    LinksSerializer,
    ListeningTestSerializer,
    NewTestSerializer,
    RaterSerializer,
    RecruitingSerializer,
    TestProgressSerializer,
)
from annotation.listening.counted_ratings import rater_tally
from annotation.listening.coverage import coverage
from annotation.listening.kinds.base import KINDS, kind_of
from annotation.listening.planning.designs import DESIGNS, design_of
from annotation.listening.raters.progress import RaterProgress, look_progress, rater_progress
from annotation.listening.setup import lifecycle
from annotation.listening.setup.forms import RecruitingForm, TestForm
from annotation.listening.sitting.joining import add_raters
from annotation.models import ListeningTest, Study
from annotation.studies.audit import test_subject
from autometrics.errors import InputError

_Status = ListeningTest.Status
_MODES = {"keys": "list", "tag": "tag", "size": "sample"}
_STEPS = ["open", "close", "draft", "go-on"]
routes, of_raters = Routes("Listening tests"), Routes("Raters")


@routes("GET tests/", ListeningTestSerializer(many=True))
def list_tests(request: Request, study: Study) -> QuerySet[ListeningTest]:
    """The study's listening tests, newest first."""
    return study.tests.prefetch_related("systems").order_by("-pk")


@routes("POST tests/", ListeningTestSerializer(), status=201, body=NewTestSerializer)
def create_test(request: Request, study: Study, given: dict[str, Any]) -> ListeningTest:
    """Make a draft."""
    draft, given = ListeningTest(study=study), _as_form_data(study, given)
    form = changed(TestForm, given, instance=draft, with_retired=True)
    _refuse_unused(draft, given)
    test = form.save_draft()
    record(request, study, "created", test_subject(test))
    return test


@routes("GET tests/<int:test>/", ListeningTestSerializer())
def get_test(request: Request, study: Study, test: ListeningTest) -> ListeningTest:
    """One listening test."""
    return test


@routes("DELETE tests/<int:test>/", status=204)
def delete_draft(request: Request, study: Study, test: ListeningTest) -> None:
    """Delete a draft."""
    subject = test_subject(test)  # Deleting a test clears its id.
    lifecycle.delete_draft(test)
    record(request, study, "deleted", subject)


@routes("GET tests/<int:test>/progress/", TestProgressSerializer())
def get_test_progress(request: Request, study: Study, test: ListeningTest) -> dict[str, Any]:
    """How near the test is to its target."""
    return {
        "status": test.status,
        "coverage": coverage(test),
        "raters": rater_tally(test),
        "looks": look_progress(test),
    }


@routes(
    "POST tests/<int:test>/<slug:step>/",
    ListeningTestSerializer(),
    parameters=[OpenApiParameter("step", str, "path", enum=_STEPS)],
)
def move_test(request: Request, study: Study, test: ListeningTest, step: str) -> ListeningTest:
    """`open` a draft, which is `preparing` until a worker has rendered its audio, or reopen a test;
    `close` it; or return it to `draft` if its audio could not be prepared. A test that has stopped
    early can `go-on` to its last look."""
    if step not in _STEPS:
        raise NotFound(f"Choose one of: {', '.join(_STEPS)}.")
    (take, taken), before = lifecycle.ACTIONS[step], test.status
    if step == "close" and before in {_Status.DRAFT, _Status.PREPARING}:
        raise InputError("This test is not open yet, so it cannot be closed.")
    take(test)
    if test.status != before or step == "go-on":
        record(request, study, taken, test_subject(test))
    return test


@of_raters("GET tests/<int:test>/recruiting/", RecruitingSerializer(), admins_only=True)
def get_recruiting(request: Request, study: Study, test: ListeningTest) -> ListeningTest:
    """The open link's cap, and Prolific's codes. For admins."""
    return test


@of_raters("PATCH tests/<int:test>/recruiting/", RecruitingSerializer(), body=RecruitingSerializer)
def change_recruiting(
    request: Request, study: Study, test: ListeningTest, given: dict[str, Any]
) -> ListeningTest:
    """Change those that you name, even once the test has opened."""
    form = changed(RecruitingForm, given, instance=test)
    form.apply()
    record(request, study, "changed recruiting", test_subject(test), ", ".join(form.changed_data))
    return test


@of_raters("GET tests/<int:test>/raters/", RaterSerializer(many=True), admins_only=True)
def list_raters(request: Request, study: Study, test: ListeningTest) -> list[RaterProgress]:
    """Each rater's link, and how far they have come. For admins."""
    return rater_progress(test)


@of_raters(
    "POST tests/<int:test>/links/",
    RaterSerializer(many=True),
    status=201,
    body=LinksSerializer,
    pagination_class=None,
)
def make_links(
    request: Request, study: Study, test: ListeningTest, given: dict[str, Any]
) -> list[RaterProgress]:
    """Make personal links. Names are for admins alone; reports and exports use pseudonyms."""
    made = add_raters(test, given["names"])
    record(request, study, "made personal links", test_subject(test), f"{len(made)} in all")
    return [RaterProgress(rater, []) for rater in made]


def _refuse_unused(test: ListeningTest, given: dict[str, Any]) -> None:
    """The page hides these fields where they do nothing. A program that sends one has made a mistake."""
    for name in given.keys() - set(kind_of(test).fields):
        if kinds := " or ".join(key for key, kind in KINDS.items() if name in kind.fields):
            raise ValidationError({name: [f"Only the kind {kinds} has one, not {test.kind}."]})
    if "causes" in given and not test.allow_marks:
        raise ValidationError({"causes": ["Raters choose among them only with allow_marks."]})
    if "target" in given and design_of(test).has_looks:
        raise ValidationError({"target": [f"The design {test.design} works it out from the difference."]})
    for key, design in DESIGNS.items():
        for name in given.keys() & set(design.fields) - set(design_of(test).fields):
            raise ValidationError({name: [f"It belongs to the design {key}, not {test.design}."]})


def _as_form_data(study: Study, given: dict[str, Any]) -> dict[str, Any]:
    ids = {system.label: system.pk for system in study.systems.all()}

    def id_of(label: str) -> int:
        if label not in ids:
            raise InputError(f"There is no system '{label}'. This study has: {', '.join(ids) or 'none yet'}.")
        return ids[label]

    data = dict(given)
    if "systems" in given:
        data["systems"] = [id_of(label) for label in given["systems"]]
    for field in ("reference_system", "baseline"):
        if given.get(field):
            data[field] = id_of(given[field])
    if "keys" in given:
        data["keys"] = "\n".join(given["keys"])
    for field, mode in _MODES.items():
        if field in given and data.setdefault("mode", mode) != mode:
            raise InputError("Choose the items in one way: by size, by tag, by keys, or all of them.")
    return data
