"""What the API says of listening tests and raters, and what it takes."""

from typing import Any

from django.urls import reverse
from rest_framework import serializers

from annotation.links import rater_url
from annotation.listening.kinds.base import KINDS
from annotation.listening.kinds.questions import READY_QUESTIONS
from annotation.listening.raters.progress import LookProgress, RaterProgress
from annotation.listening.setup.forms import RecruitingForm, TestForm
from annotation.listening.setup.lifecycle import preparation_error
from annotation.listening.setup.question_forms import PLACEHOLDER_HELP
from annotation.listening.sitting.joining import places_taken
from annotation.models import ListeningTest
from annotation.studies.access import is_admin


class NewTestSerializer(serializers.ModelSerializer[ListeningTest]):
    """Whatever is left out has the default of the web page's form."""

    kind = serializers.ChoiceField(list(KINDS), required=False)
    systems = serializers.ListField(
        child=serializers.CharField(),
        required=False,
        help_text="Labels. By default, all but the retired; of over eight checkpoints, each run's latest.",
    )
    reference_system = serializers.CharField(required=False, help_text="A label. For MUSHRA and DMOS.")
    baseline = serializers.CharField(
        required=False, allow_null=True, help_text="A label. Each other system is paired with it alone."
    )
    sets = serializers.ListField(
        child=serializers.CharField(allow_blank=True),
        required=False,
        help_text="Test sets. By default, those in the study's language.",
    )
    language = serializers.CharField(
        required=False, allow_blank=True, help_text="The raters'. By default, that of the sets or the study."
    )
    mode = serializers.ChoiceField(
        ["all", "sample", "tag", "list"],
        required=False,
        help_text="Which items. It follows from `size`, `tag` or `keys`; with none, 30 are sampled.",
    )
    size = serializers.IntegerField(required=False, help_text="How many items to sample.")
    tag = serializers.CharField(required=False)
    causes = serializers.ListField(
        child=serializers.CharField(),
        required=False,
        help_text="With `allow_marks`. By default, six usual ones.",
    )
    options = serializers.ListField(
        child=serializers.CharField(),
        required=False,
        help_text="For `choice`. By default, the values of `answer_tag`, or else person and machine.",
    )
    question = serializers.CharField(required=False, help_text=f"The first question. {PLACEHOLDER_HELP}")
    extra_questions = serializers.ListField(
        child=serializers.ChoiceField(list(READY_QUESTIONS)), required=False, help_text="Reported apart."
    )
    keys = serializers.ListField(child=serializers.CharField(), required=False, help_text="Items' keys.")

    class Meta:
        model = ListeningTest
        fields = list(TestForm.base_fields)
        extra_kwargs = {"name": {"required": False}}

    def get_fields(self) -> dict[str, Any]:
        # A kind may have been registered since this module was loaded.
        return super().get_fields() | {"kind": serializers.ChoiceField(list(KINDS), required=False)}


class ListeningTestSerializer(serializers.ModelSerializer[ListeningTest]):
    systems = serializers.ListField(source="systems.all", child=serializers.CharField())
    reference_system = serializers.CharField(allow_null=True)
    baseline = serializers.CharField(allow_null=True)
    items = serializers.IntegerField(source="items.count")
    sets = serializers.ListField(child=serializers.CharField())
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
