from django.db import models

from annotation.models.studies import Output, Study


def _default_metrics() -> list[str]:
    from autometrics.metrics import DEFAULT_METRICS  # it brings NumPy, which the models do not need

    return list(DEFAULT_METRICS)


class ScoringSettings(models.Model):
    """What a study's admin chose. A study with no row has the defaults."""

    class State(models.TextChoices):
        ON = "on"
        PAUSED = "paused"
        CANCELLED = "cancelled"

    study = models.OneToOneField(Study, models.CASCADE, related_name="scoring_settings")
    metrics = models.JSONField(default=_default_metrics)
    metrics_chosen = models.BooleanField(
        default=False, help_text="Until then, the metrics follow the study's items."
    )
    options = models.JSONField(default=dict, help_text="Fields of autometrics.options.Options.")
    state = models.CharField(max_length=10, choices=State, default=State.ON)

    @property
    def is_on(self) -> bool:
        return self.state == self.State.ON


class Recipe(models.Model):
    """All that determines a metric's value in one language."""

    fingerprint = models.CharField(max_length=64)
    metric = models.CharField(max_length=40)
    language = models.CharField(max_length=12)
    settings = models.JSONField()
    description = models.TextField()
    label = models.TextField()
    unit = models.TextField(blank=True)
    lower_is_better = models.BooleanField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["fingerprint", "metric", "language"], name="one_row_per_recipe")
        ]


class StudyMetric(models.Model):
    """What a worker made of the settings, for one metric and language: the recipe in force, or a problem."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="metrics")
    metric = models.CharField(max_length=40)
    language = models.CharField(max_length=12)
    recipe = models.ForeignKey(Recipe, models.PROTECT, null=True, blank=True, related_name="+")
    replacement = models.ForeignKey(
        Recipe,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        help_text="It comes into force once its scores are complete.",
    )
    outdated = models.BooleanField(default=False, help_text="No worker has seen the present settings.")
    problem = models.TextField(blank=True)
    imported = models.BooleanField(default=False, help_text="The recipe came with scores made elsewhere.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["study", "metric", "language"], name="one_recipe_in_force")
        ]

    @property
    def wanted(self) -> Recipe | None:
        """The recipe that new scores are made under, if it is known."""
        return None if self.outdated else self.replacement or self.recipe


class Score(models.Model):
    """One metric's value for one output under one recipe, or the reason why it has none."""

    output = models.ForeignKey(Output, models.CASCADE, related_name="scores")
    recipe = models.ForeignKey(Recipe, models.PROTECT, related_name="scores")
    value = models.FloatField(null=True, blank=True)
    details = models.JSONField(default=dict, blank=True)
    error = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["output", "recipe"], name="one_score_per_recipe")]


class CachedResult(models.Model):
    """A transcript, embedding or judge's reply, under the hash of its inputs and recipe."""

    key = models.CharField(max_length=64, primary_key=True)
    value = models.JSONField()
    # Those that have used it. It goes with the last of them.
    studies = models.ManyToManyField(Study, related_name="cached_results", db_constraint=False)
