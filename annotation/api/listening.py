"""Listening tests, from draft to closed, and their raters' links."""

from typing import Any

from django.db.models import QuerySet
from django.urls import reverse
from drf_spectacular.utils import OpenApiParameter
from rest_framework import serializers
from rest_framework.exceptions import NotFound, ValidationError
from rest_framework.request import Request

from annotation.api.base import Routes, changed, record
from annotation.links import rater_url
from annotation.listening.counted_ratings import rater_tally
from annotation.listening.coverage import Coverage
from annotation.listening.kinds.base import KINDS, READY_QUESTIONS, kind_of
from annotation.listening.looks import LookProgress
from annotation.listening.planning.designs import DESIGNS, design_of
from annotation.listening.raters.progress import RaterProgress, rater_progress
from annotation.listening.setup import lifecycle
from annotation.listening.setup.forms import RecruitingForm, TestForm
from annotation.listening.setup.lifecycle import preparation_error
from annotation.listening.setup.question_forms import PLACEHOLDER_HELP
from annotation.listening.sitting.joining import add_raters, places_taken
from annotation.models import ListeningTest, Study
from annotation.studies.access import is_admin
from annotation.studies.audit import test_subject
from autometrics.errors import InputError

_Status = ListeningTest.Status
_MODES = {"keys": "list", "tag": "tag", "size": "sample"}
_STEPS = ["open", "close", "draft", "go-on"]
routes, of_raters = Routes("Listening tests"), Routes("Raters")


class _Texts(serializers.ListField):
    child = serializers.CharField()


class NewTestSerializer(serializers.ModelSerializer[ListeningTest]):
    """Whatever is left out has the default of the web page's form."""

    systems = _Texts(
        help_text="Labels. By default, all but the retired; of over eight checkpoints, each run's latest."
    )
    reference_system = serializers.CharField(help_text="A label. For MUSHRA and DMOS.")
    baseline = serializers.CharField(
        allow_null=True, help_text="A label. Each other system is paired with it alone."
    )
    sets = serializers.ListField(
        child=serializers.CharField(allow_blank=True),
        help_text="Test sets. By default, those in the study's language.",
    )
    language = serializers.CharField(
        allow_blank=True, help_text="The raters'. By default, that of the sets or the study."
    )
    mode = serializers.ChoiceField(
        ["all", "sample", "tag", "list"],
        help_text="Which items. It follows from `size`, `tag` or `keys`; with none, 30 are sampled.",
    )
    size = serializers.IntegerField(help_text="How many items to sample.")
    tag = serializers.CharField()
    causes = _Texts(help_text="With `allow_marks`. By default, six usual ones.")
    options = _Texts(
        help_text="For `choice`. By default, the values of `answer_tag`, or else person and machine."
    )
    question = serializers.CharField(help_text=f"The first question. {PLACEHOLDER_HELP}")
    extra_questions = serializers.ListField(
        child=serializers.ChoiceField(list(READY_QUESTIONS)), help_text="Reported apart."
    )
    keys = _Texts(help_text="Items' keys.")

    class Meta:
        model = ListeningTest
        fields = list(TestForm.base_fields)

    def get_fields(self) -> dict[str, Any]:
        # A kind may have been registered since this module was loaded.
        fields = super().get_fields() | {"kind": serializers.ChoiceField(list(KINDS))}
        for field in fields.values():
            field.required = False
        return fields


class ListeningTestSerializer(serializers.ModelSerializer[ListeningTest]):
    systems = _Texts(source="systems.all")
    reference_system = serializers.CharField(allow_null=True)
    baseline = serializers.CharField(allow_null=True)
    items = serializers.IntegerField(source="items.count")
    sets = _Texts()
    language = serializers.CharField(source="raters_language")
    problem = serializers.SerializerMethodField(help_text="Why its audio could not be prepared.")
    open_link = serializers.SerializerMethodField(help_text="One link for all raters. Admins see it.")

    class Meta:
        model = ListeningTest
        fields = [
            *["id", "status", "problem", "open_link", "systems", "items", *TestForm.Meta.fields],
            *["created_at", "opened_at", "closed_at", "plan", "questions"],
        ]

    def get_problem(self, test: ListeningTest) -> str:
        problem = preparation_error(test)  # it may name a clip's system
        return problem if is_admin(self.context["request"].user, test.study) else problem and "Ask an admin."

    def get_open_link(self, test: ListeningTest) -> str | None:
        request = self.context["request"]
        if not (test.open_link_enabled and is_admin(request.user, test.study)):
            return None
        return rater_url(request, reverse("join", args=[test.open_link_token]))


class LooksSerializer(serializers.Serializer[LookProgress]):
    taken = serializers.IntegerField(source="decision.look")
    stopped = serializers.BooleanField(help_text="It takes no more raters. The report has the verdicts.")
    raters_finished = serializers.IntegerField(source="finished", help_text="Those who count.")
    raters_for_next = serializers.IntegerField(source="next_raters", allow_null=True)


class TestProgressSerializer(serializers.Serializer[dict[str, Any]]):
    status = serializers.CharField()
    provisional = serializers.BooleanField(source="coverage.provisional", help_text="Short of its target.")
    ratings = serializers.IntegerField(source="coverage.collected", help_text="Those towards the target.")
    ratings_needed = serializers.IntegerField(source="coverage.needed")
    clips = serializers.IntegerField(source="coverage.clips")
    clips_complete = serializers.IntegerField(source="coverage.complete")
    raters_kept = serializers.IntegerField(source="raters.kept")
    raters_excluded = serializers.IntegerField(source="raters.excluded")
    raters_pending = serializers.IntegerField(source="raters.pending", help_text="Yet to pass a check.")
    looks = LooksSerializer(allow_null=True, help_text="For a test that stops early, in place of a target.")


class RecruitingSerializer(serializers.ModelSerializer[ListeningTest]):
    places_taken = serializers.SerializerMethodField(help_text="By the open link.")

    class Meta:
        model = ListeningTest
        fields = [*RecruitingForm.Meta.fields, "places_taken"]
        extra_kwargs = {"open_link_cap": {"help_text": "Null is no limit or, in a draft, the plan's."}}

    def get_places_taken(self, test: ListeningTest) -> int:
        return places_taken(test)


class LinksSerializer(serializers.Serializer[None]):
    """Give either a count or names."""

    count = serializers.IntegerField(min_value=1, max_value=1000, required=False)
    names = serializers.ListField(
        child=serializers.CharField(max_length=200), min_length=1, max_length=1000, required=False
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if len(attrs) != 1:
            raise serializers.ValidationError("Give either a count or names.")
        return {"names": attrs.get("names") or [""] * attrs["count"]}


class RaterSerializer(serializers.Serializer[RaterProgress]):
    rater = serializers.CharField(source="rater.pseudonym")
    name = serializers.CharField(source="rater.label")
    link = serializers.SerializerMethodField(help_text="Null once they have withdrawn.")
    state = serializers.CharField()
    answered = serializers.IntegerField()
    planned = serializers.IntegerField()
    exclusion = serializers.CharField()

    def get_link(self, row: RaterProgress) -> str | None:
        link = rater_url(self.context["request"], row.rater.get_absolute_url())
        return None if row.rater.withdrawn else link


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
        "coverage": Coverage(test),
        "raters": rater_tally(test),
        "looks": LookProgress(test) if test.plan else None,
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
    for field, mode in _MODES.items():
        if field in given and data.setdefault("mode", mode) != mode:
            raise InputError("Choose the items in one way: by size, by tag, by keys, or all of them.")
    return data
