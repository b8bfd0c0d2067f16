"""Listening tests, from draft to closed, and their raters' links."""

from functools import cached_property
from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.exceptions import NotFound, ValidationError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer

from annotation.api.base import StudyView, changed, read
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
from annotation.listening.planning import DESIGNS, design_of
from annotation.listening.raters.progress import RaterProgress, look_progress, rater_progress
from annotation.listening.raters.recruiting import RecruitingForm
from annotation.listening.setup import lifecycle
from annotation.listening.setup.forms import TestForm
from annotation.listening.sitting.joining import add_raters
from annotation.models import ListeningTest, Study
from annotation.studies.audit import test_subject
from autometrics.errors import InputError

_Status = ListeningTest.Status
_MODES = {"keys": "list", "tag": "tag", "size": "sample"}
_STEPS = ["open", "close", "draft", "go-on"]


@extend_schema(tags=["Listening tests"])
class ListeningView(StudyView):
    serializer_class: type[BaseSerializer[Any]] = ListeningTestSerializer

    @cached_property
    def test(self) -> ListeningTest:
        return get_object_or_404(self.study.tests, pk=self.kwargs["test"])


class Tests(ListeningView):
    @extend_schema(operation_id="list_tests", responses=ListeningTestSerializer(many=True))
    def get(self, request: Request, slug: str) -> Response:
        """The study's listening tests, newest first."""
        return self.reply_in_pages(self.study.tests.prefetch_related("systems").order_by("-pk"))

    @extend_schema(
        operation_id="create_test", request=NewTestSerializer, responses={201: ListeningTestSerializer}
    )
    def post(self, request: Request, slug: str) -> Response:
        """Make a draft."""
        draft = ListeningTest(study=self.study)
        given = _as_form_data(self.study, read(request, NewTestSerializer))
        form = changed(TestForm, given, instance=draft, with_retired=True)
        _refuse_unused(draft, given)
        test = form.save_draft()
        self.record(self.study, "created", test_subject(test))
        return self.reply(test, 201)


class OneTest(ListeningView):
    @extend_schema(operation_id="get_test")
    def get(self, request: Request, **_: Any) -> Response:
        """One listening test."""
        return self.reply(self.test)

    @extend_schema(operation_id="delete_draft")
    def delete(self, request: Request, slug: str, test: int) -> Response:
        """Delete a draft."""
        subject = test_subject(self.test)  # Deleting a test clears its id.
        lifecycle.delete_draft(self.test)
        self.record(self.study, "deleted", subject)
        return Response(status=204)


class Step(ListeningView):
    @extend_schema(
        operation_id="move_test",
        request=None,
        parameters=[OpenApiParameter("step", str, "path", enum=_STEPS)],
    )
    def post(self, request: Request, slug: str, test: int, step: str) -> Response:
        """`open` a draft, which is `preparing` until a worker has rendered its audio, or reopen a test;
        `close` it; or return it to `draft` if its audio could not be prepared. A test that has stopped
        early can `go-on` to its last look."""
        if step not in _STEPS:
            raise NotFound(f"Choose one of: {', '.join(_STEPS)}.")
        (take, taken), before = lifecycle.ACTIONS[step], self.test.status
        if step == "close" and before in {_Status.DRAFT, _Status.PREPARING}:
            raise InputError("This test is not open yet, so it cannot be closed.")
        take(self.test)
        if self.test.status != before or step == "go-on":
            self.record(self.study, taken, test_subject(self.test))
        return self.reply(self.test)


class Progress(ListeningView):
    serializer_class = TestProgressSerializer

    @extend_schema(operation_id="get_test_progress")
    def get(self, request: Request, **_: Any) -> Response:
        """How near the test is to its target."""
        test = self.test
        return self.reply(
            {
                "status": test.status,
                "coverage": coverage(test),
                "raters": rater_tally(test),
                "looks": look_progress(test),
            }
        )


@extend_schema(tags=["Raters"])
class Recruiting(ListeningView):
    serializer_class = RecruitingSerializer
    admins_only = True

    @extend_schema(operation_id="get_recruiting")
    def get(self, request: Request, **_: Any) -> Response:
        """The open link's cap, and Prolific's codes. For admins."""
        return self.reply(self.test)

    @extend_schema(operation_id="change_recruiting")
    def patch(self, request: Request, **_: Any) -> Response:
        """Change those that you name, even once the test has opened."""
        form = changed(RecruitingForm, read(request, RecruitingSerializer, partial=True), instance=self.test)
        form.apply()
        self.record(self.study, "changed recruiting", test_subject(self.test), ", ".join(form.changed_data))
        return self.reply(self.test)


@extend_schema(tags=["Raters"])
class Raters(ListeningView):
    serializer_class = RaterSerializer
    admins_only = True

    @extend_schema(operation_id="list_raters", responses=RaterSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        """Each rater's link, and how far they have come. For admins."""
        return self.reply_in_pages(rater_progress(self.test))


@extend_schema(tags=["Raters"])
class Links(ListeningView):
    serializer_class = RaterSerializer
    pagination_class = None

    @extend_schema(
        operation_id="make_links", request=LinksSerializer, responses={201: RaterSerializer(many=True)}
    )
    def post(self, request: Request, slug: str, test: int) -> Response:
        """Make personal links. Names are for admins alone; reports and exports use pseudonyms."""
        made = add_raters(self.test, read(request, LinksSerializer)["names"])
        self.record(self.study, "made personal links", test_subject(self.test), f"{len(made)} in all")
        rows = [RaterProgress(rater, []) for rater in made]
        return Response(self.get_serializer(rows, many=True).data, status=201)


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
