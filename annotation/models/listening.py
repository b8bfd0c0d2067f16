from django.db import models
from django.urls import reverse

from annotation.models.jobs import Job
from annotation.models.studies import Audio, Item, Output, Study, System
from annotation.models.tokens import new_token


class ListeningTest(models.Model):
    """A kind, its questions and rules, and the chosen systems and items. Frozen once it leaves draft."""

    class Status(models.TextChoices):
        DRAFT = "draft"
        PREPARING = "preparing"
        OPEN = "open"
        CLOSED = "closed"

    class Design(models.TextChoices):
        FULL = "full"
        SPREAD = "spread"
        SEQUENTIAL = "sequential"

    study = models.ForeignKey(Study, models.CASCADE, related_name="tests")
    name = models.CharField(max_length=200)
    kind = models.CharField(max_length=20, default="cmos")
    status = models.CharField(max_length=10, choices=Status, default=Status.DRAFT)
    systems = models.ManyToManyField(System, related_name="tests")
    items = models.ManyToManyField(Item, related_name="tests")
    item_choice = models.JSONField(default=dict, help_text="How the items were chosen.")
    # [{"key", "name", "heading", "text", "labels": {value: label}}]; see annotation.listening.kinds.
    questions = models.JSONField(default=list)
    target = models.PositiveSmallIntegerField(default=15, help_text="Raters for each clip, or system.")
    design = models.CharField(max_length=10, choices=Design, default=Design.FULL)
    items_per_rater = models.PositiveSmallIntegerField(default=20, help_text="In the spread design.")
    reference_system = models.ForeignKey(System, models.RESTRICT, null=True, blank=True, related_name="+")
    volume_step = models.BooleanField(default=True)
    headphone_check = models.BooleanField(default=False)
    training = models.BooleanField(default=True)
    gold_checks = models.BooleanField(default=True)
    repeats = models.BooleanField(default=True)
    turn_away_non_native = models.BooleanField(default=False)
    allow_comments = models.BooleanField(default=False)
    sitting_minutes = models.PositiveSmallIntegerField(default=20)
    level_loudness = models.BooleanField(default=True)
    show_text = models.BooleanField(default=True)
    consent_text = models.TextField(blank=True)
    seed = models.PositiveIntegerField(default=1)
    sample_rate = models.PositiveIntegerField(null=True, blank=True)
    open_link_token = models.CharField(max_length=32, unique=True, default=new_token)
    open_link_enabled = models.BooleanField(default=True)
    open_link_cap = models.PositiveIntegerField(null=True, blank=True)
    completion_code = models.CharField(max_length=64, blank=True, help_text="Prolific's, for all who finish.")
    screen_out_code = models.CharField(
        max_length=64, blank=True, help_text="Prolific's, for those turned away."
    )
    preparation = models.ForeignKey(Job, models.SET_NULL, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    opened_at = models.DateTimeField(null=True, blank=True)
    closed_at = models.DateTimeField(null=True, blank=True)
    sets = models.JSONField(default=list, blank=True, help_text="The test sets that its items come from.")
    language = models.CharField(max_length=12, blank=True, help_text="The raters'. Blank for the study's.")
    # With one, every page holds this system and one other.
    baseline = models.ForeignKey(System, models.RESTRICT, null=True, blank=True, related_name="+")
    difference = models.FloatField(
        null=True, blank=True, help_text="The smallest that matters, to stop early."
    )
    # Empty unless the design has looks. See annotation.listening.looks for their types.
    plan = models.JSONField(default=dict, blank=True)
    history = models.JSONField(default=dict, blank=True)
    allow_marks = models.BooleanField(
        default=False, help_text="Raters may say where and why it sounds wrong."
    )
    causes = models.JSONField(
        default=list, blank=True, help_text="Those that raters can choose, in their words."
    )
    mid_anchor = models.BooleanField(default=False, help_text="In MUSHRA, add the 7 kHz anchor.")
    whole_clips = models.BooleanField(default=False, help_text="Play long outputs whole, not as excerpts.")
    options = models.JSONField(default=list, blank=True, help_text="Those of a choice, as reports name them.")
    answer_tag = models.CharField(max_length=100, blank=True, help_text="The tag with the right option.")
    hourly_rate = models.FloatField(null=True, blank=True, help_text="What raters are paid, to stop early.")
    budget = models.FloatField(null=True, blank=True, help_text="The most that it may cost, to stop early.")

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("test", args=[self.study.slug, self.pk])

    @property
    def raters_language(self) -> str:
        return self.language or self.study.language

    @property
    def is_decided(self) -> bool:
        """Its looks have given every comparison a verdict. A change in who counts can take one away."""
        looks = self.history.get("looks")
        return bool(looks and all(ruling["verdict"] for ruling in looks[-1]["rulings"]))

    @property
    def stopped_by_itself(self) -> bool:
        return self.is_decided and bool(self.history.get("stopped_at"))


class Clip(models.Model):
    """A stimulus of one test: audio rendered for playback, or text."""

    class Variant(models.TextChoices):
        PLAIN = "plain"
        ANCHOR = "anchor"
        MID_ANCHOR = "mid_anchor"
        PRACTICE = "practice"
        REFERENCE = "reference"
        TURN = "turn"
        ATTENTION = "attention"
        DEGRADED = "degraded"
        VOLUME = "volume"
        HEADPHONES = "headphones"
        DICTATION = "dictation"

    test = models.ForeignKey(ListeningTest, models.CASCADE, related_name="clips")
    variant = models.CharField(max_length=12, choices=Variant, default=Variant.PLAIN)
    output = models.ForeignKey(Output, models.RESTRICT, null=True, blank=True, related_name="clips")
    item = models.ForeignKey(Item, models.RESTRICT, null=True, blank=True, related_name="+")
    turn = models.PositiveSmallIntegerField(null=True, blank=True)
    audio = models.ForeignKey(Audio, models.PROTECT, null=True, blank=True, related_name="+")
    text = models.TextField(blank=True, help_text="In place of audio, in an audit of the judge.")
    answer = models.SmallIntegerField(null=True, blank=True, help_text="What a check asks for.")
    excerpt = models.PositiveSmallIntegerField(default=0, help_text="Which of its item's, counted from 0.")
    # Where it lies in its output, if it is an excerpt: an annotation.listening.excerpts.Cut.
    cut = models.JSONField(null=True, blank=True)


class Recording(models.Model):
    """Audio that an admin supplied for a check: an instruction to give `answer`, or a dictation of `text`."""

    test = models.ForeignKey(ListeningTest, models.CASCADE, related_name="recordings")
    audio = models.ForeignKey(Audio, models.PROTECT, related_name="+")
    answer = models.SmallIntegerField(null=True, blank=True)
    text = models.TextField(blank=True)
