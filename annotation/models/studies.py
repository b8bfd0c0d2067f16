from django.conf import settings
from django.db import models
from django.db.models.functions import Concat
from django.urls import reverse

from annotation.models.ordering import Natural
from autometrics.reading.layouts.sets import id_in_set
from autometrics.text.dialogue import ScriptTurn, script_turns

_LABEL = models.Case(
    models.When(version=1, then="name"),
    default=Concat(
        "name", models.Value(" (v"), "version", models.Value(")"), output_field=models.CharField()
    ),
)


class Audio(models.Model):
    """A file kept once, unchanged, under its SHA-256."""

    sha256 = models.CharField(max_length=64, primary_key=True)
    size = models.PositiveBigIntegerField()
    seconds = models.FloatField()
    sample_rate = models.PositiveIntegerField()
    silent = models.BooleanField(default=False)


class _ShownStudies(models.Manager["Study"]):
    def get_queryset(self) -> models.QuerySet["Study"]:
        return super().get_queryset().filter(hidden=False)


class Study(models.Model):
    name = models.CharField(max_length=200)
    slug = models.SlugField(max_length=80, unique=True, allow_unicode=True)
    description = models.TextField(blank=True)
    language = models.CharField(max_length=12)
    simulated = models.BooleanField(default=False, help_text="Its raters are programs, not people.")
    suite = models.CharField(max_length=40, blank=True, help_text="The benchmark's key. Blank for TTS.")
    notes = models.JSONField(default=list, blank=True, help_text="Caveats of the benchmark's data.")
    created_at = models.DateTimeField(auto_now_add=True)
    hidden = models.BooleanField(default=False, help_text="Only part of it is here: it is coming or going.")

    objects = _ShownStudies()

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("study", args=[self.slug])


class Membership(models.Model):
    class Role(models.TextChoices):
        ADMIN = "admin"
        RESEARCHER = "researcher"

    study = models.ForeignKey(Study, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=12, choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "user"], name="one_role_in_a_study")]


class Item(models.Model):
    """One input that every system answers."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="items")
    key = models.CharField(max_length=255)
    text = models.TextField(blank=True)
    language = models.CharField(max_length=12)
    speaker = models.CharField(max_length=200, blank=True)
    prompt_text = models.TextField(blank=True)
    prompt_audio = models.ForeignKey(Audio, models.PROTECT, null=True, blank=True, related_name="+")
    prompt_embedding = models.JSONField(null=True, blank=True)
    instruction = models.TextField(blank=True, help_text="How the text is to be said. It is not spoken.")
    question = models.TextField(blank=True)
    reference = models.TextField(blank=True)
    tags = models.JSONField(default=list, blank=True)
    input_audio = models.ForeignKey(Audio, models.PROTECT, null=True, blank=True, related_name="+")
    file_name = models.TextField(blank=True, help_text="A spoken reply may go by this name.")
    facts = models.JSONField(default=dict, blank=True, help_text="What a benchmark's rule needs to know.")
    test_set = models.CharField(max_length=100, blank=True, help_text="If it has one, its key is SET/ID.")
    batch = models.ForeignKey("Batch", models.SET_NULL, null=True, blank=True, related_name="items")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "key"], name="one_item_per_key")]

    def __str__(self) -> str:
        return self.key

    @property
    def id_in_set(self) -> str:
        return id_in_set(self.key, self.test_set)

    @property
    def script(self) -> tuple[ScriptTurn, ...]:
        """Its text's turns. Empty unless it is a dialogue."""
        return script_turns(self.text)


class SpeakerPrompt(models.Model):
    """The voice of one speaker in an item whose text is a script of turns."""

    item = models.ForeignKey(Item, models.CASCADE, related_name="speaker_prompts")
    speaker = models.PositiveSmallIntegerField(help_text="The 1 of [S1].")
    text = models.TextField(blank=True)
    audio = models.ForeignKey(Audio, models.PROTECT, related_name="+")

    class Meta:
        ordering = ["speaker"]
        constraints = [models.UniqueConstraint(fields=["item", "speaker"], name="one_prompt_per_speaker")]

    def __str__(self) -> str:
        return f"S{self.speaker} of {self.item}"


class Turn(models.Model):
    """An earlier turn of an item's conversation, as text, audio or both."""

    item = models.ForeignKey(Item, models.CASCADE, related_name="turns")
    position = models.PositiveSmallIntegerField()
    speaker = models.CharField(max_length=200, blank=True)
    text = models.TextField(blank=True)
    audio = models.ForeignKey(Audio, models.PROTECT, null=True, blank=True, related_name="+")

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["item", "position"], name="one_turn_per_position")]


class _SystemsByName(models.Manager["System"]):
    def get_queryset(self) -> models.QuerySet["System"]:
        return super().get_queryset().order_by(Natural("name"), "name", "version")


class System(models.Model):
    """One version of a model, a checkpoint or a set of human recordings."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="systems")
    name = models.CharField(max_length=200)
    version = models.PositiveIntegerField(default=1)
    retired = models.BooleanField(default=False)
    run = models.CharField(max_length=200, blank=True, help_text="The training run of a checkpoint.")
    step = models.PositiveBigIntegerField(null=True, blank=True)

    objects = _SystemsByName()

    class Meta:
        ordering = ["name", "version"]
        constraints = [
            models.UniqueConstraint(fields=["study", "name", "version"], name="one_system_per_version"),
            models.UniqueConstraint("study", _LABEL, name="one_system_per_label"),
        ]

    def __str__(self) -> str:
        return self.label

    @property
    def label(self) -> str:
        return self.name if self.version == 1 else f"{self.name} (v{self.version})"

    @property
    def is_checkpoint(self) -> bool:
        return bool(self.run) and self.step is not None


class Output(models.Model):
    """What one system produced for one item. Immutable, but a failed one gives way to later audio."""

    system = models.ForeignKey(System, models.CASCADE, related_name="outputs")
    item = models.ForeignKey(Item, models.CASCADE, related_name="outputs")
    audio = models.ForeignKey(Audio, models.PROTECT, null=True, blank=True, related_name="+")
    text = models.TextField(blank=True)
    file_name = models.TextField(blank=True)
    take = models.CharField(max_length=60, blank=True, help_text="Such as its seed, if there are several.")
    batch = models.ForeignKey("Batch", models.SET_NULL, null=True, blank=True, related_name="outputs")
    synthesis = models.JSONField(null=True, blank=True, help_text="Its times, or why it has no audio.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["system", "item", "take"], name="one_output_per_take")]

    def __str__(self) -> str:
        return f"{self.system} on {self.item}"
