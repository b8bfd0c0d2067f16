import hashlib

from django.conf import settings
from django.db import models
from django.urls import reverse

from annotation.models.listening import Clip, ListeningTest
from annotation.models.studies import Item
from annotation.models.tokens import new_token


class Rater(models.Model):
    """One person in one listening test. Their token is their only credential."""

    test = models.ForeignKey(ListeningTest, models.CASCADE, related_name="raters")
    number = models.PositiveIntegerField()
    token = models.CharField(max_length=32, unique=True, default=new_token)
    label = models.CharField(max_length=200, blank=True, help_text="For admins; never in a research export.")
    preview = models.BooleanField(default=False, help_text="An admin trying the test. Stores no ratings.")
    consented_at = models.DateTimeField(null=True, blank=True)
    first_language = models.CharField(max_length=12, blank=True)
    exclusion = models.TextField(blank=True, help_text="Why none of their ratings count.")
    turned_away = models.BooleanField(default=False, help_text="Stopped by the screening, before any rating.")
    by_open_link = models.BooleanField(default=False)
    prolific_pid = models.CharField(max_length=64, blank=True)
    prolific_study = models.CharField(max_length=64, blank=True)
    prolific_session = models.CharField(max_length=64, blank=True)
    withdrawn = models.BooleanField(default=False, help_text="All but their number and link is erased.")
    created_at = models.DateTimeField(auto_now_add=True)
    prolific_fingerprint = models.CharField(
        max_length=64, blank=True, help_text="In place of the erased id of someone who was turned away."
    )

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["test", "number"], name="one_rater_per_number")]

    def __str__(self) -> str:
        return self.pseudonym

    def get_absolute_url(self) -> str:
        return reverse("rate", args=[self.token])

    @property
    def pseudonym(self) -> str:
        return f"R{self.number:03}"

    @property
    def is_from_prolific(self) -> bool:
        return bool(self.prolific_pid or self.prolific_fingerprint)

    @property
    def completion_code(self) -> str:
        """The test's own, or else one that is this rater's and gives nothing of their link away."""
        return self.test.completion_code or hashlib.sha256(self.token.encode()).hexdigest()[:8].upper()


class Sitting(models.Model):
    rater = models.ForeignKey(Rater, models.CASCADE, related_name="sittings")
    number = models.PositiveSmallIntegerField()
    length = models.PositiveIntegerField(help_text="Trials, checks included.")
    answered = models.PositiveIntegerField(default=0)
    checks_passed = models.PositiveSmallIntegerField(default=0)
    checks_failed = models.PositiveSmallIntegerField(default=0)
    exclusion = models.TextField(blank=True, help_text="Why this sitting's ratings do not count.")
    started_at = models.DateTimeField()
    active_at = models.DateTimeField(help_text="The last submission, or else the start.")
    finished_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["rater", "number"], name="one_sitting_per_number")]


class Trial(models.Model):
    """One page of a sitting."""

    class Purpose(models.TextChoices):
        SCORED = "scored"
        ATTENTION = "attention"
        GOLD = "gold"
        REPEAT = "repeat"
        TRAINING = "training"
        VOLUME = "volume"
        HEADPHONES = "headphones"
        DICTATION = "dictation"

    sitting = models.ForeignKey(Sitting, models.CASCADE, related_name="trials", db_index=False)
    position = models.PositiveIntegerField()
    token = models.CharField(max_length=32, unique=True, default=new_token)
    purpose = models.CharField(max_length=12, choices=Purpose, default=Purpose.SCORED)
    item = models.ForeignKey(Item, models.RESTRICT, null=True, blank=True, related_name="+")
    # [{"clip": id, "counted": bool}] in page order. Inline, so that a submission reads one row.
    stimuli = models.JSONField()
    # [{"clip": id, "turn": position or null}]: earlier turns and the reference, heard but not rated.
    # A speaker's prompt also has "speaker": number, and ABX's X is {"clip": id, "x": true}.
    context = models.JSONField(default=list)
    after_break = models.BooleanField(default=False)
    seconds = models.FloatField(help_text="How long the clips last together.")
    fetched = models.BigIntegerField(default=0, help_text="One bit for each stimulus that was sent.")
    fetched_at = models.DateTimeField(null=True, blank=True)
    submitted_at = models.DateTimeField(null=True, blank=True)
    seconds_taken = models.FloatField(null=True, blank=True)
    passed = models.BooleanField(null=True, blank=True)
    comment = models.TextField(blank=True, help_text="The rater's remark, or their answer in a screening.")
    problem = models.TextField(blank=True, help_text="The rater's report of audio that would not play.")
    # Where and why its clips sounded wrong: a list of annotation.listening.marks.Mark, or null.
    marks = models.JSONField(null=True, blank=True)
    # If its clips are excerpts: an annotation.listening.excerpts.Cut, which says what text to show.
    cut = models.JSONField(null=True, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["sitting", "position"], name="one_trial_per_position")]


class Rating(models.Model):
    """One answer to one question. Never overwritten."""

    trial = models.ForeignKey(Trial, models.CASCADE, related_name="ratings", db_index=False)
    slot = models.PositiveSmallIntegerField(help_text="The stimulus's place on the page, from 0.")
    clip = models.ForeignKey(Clip, models.RESTRICT, related_name="ratings")
    versus = models.ForeignKey(
        Clip,
        models.RESTRICT,
        null=True,
        blank=True,
        related_name="+",
        db_index=False,
        help_text="For an answer about a pair: A. Then `clip` is B, and a positive value favours B.",
    )
    question = models.CharField(max_length=40)
    value = models.SmallIntegerField()
    counted = models.BooleanField(help_text="False for checks, training, repeats and fillers.")
    choice = models.SmallIntegerField(
        null=True, blank=True, help_text="The option picked, from 1, where `value` says whether it scores."
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["trial", "slot", "question"], name="one_answer")]
        # Without it, deleting each clip reads every rating of every study.
        indexes = [
            models.Index(fields=["versus"], condition=models.Q(versus__isnull=False), name="by_versus")
        ]

    @property
    def answer(self) -> int:
        """What the rater sent."""
        return self.value if self.choice is None else self.choice


class RatingsFile(models.Model):
    """Ratings from elsewhere, as uploaded. Only their owner can see them."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="ratings_files")
    name = models.CharField(max_length=255)
    content = models.BinaryField(help_text="Compressed with zlib. Kept here so that it goes with its owner.")
    options = models.JSONField(default=dict)
    ratings = models.PositiveIntegerField()
    simulated = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def get_absolute_url(self) -> str:
        return reverse("outside_report", args=[self.pk])
