"""New tables and columns, and then what each of them needs of the rows that are already stored."""

from typing import Any

from django.conf import settings
from django.db import migrations, models
from django.db.models import Q

_BATCH_OPTIONS = [
    *("language", "system", "new_version"),
    *("pattern", "columns", "encoding", "test_set", "run", "step"),
]
# By the option that names each: the former default, and the options that would have replaced it.
_FORMER_MODELS = {
    "speaker": ("microsoft/wavlm-base-plus-sv", ["speaker"]),
    "asr_zh": ("funasr/paraformer-zh", ["asr_zh", "asr"]),
}
_REASONING = (
    r"<[|/]*((start|begin|end)_(of_)?)?(\w+:)?(think|thought|reason|analysis|reflection|scratchpad|channel)"
    r"|\[/?THINK|◁|assistantfinal|thinking\.|▁|@@ | ##| <space> "
    r'|"(reason|explanation|rationale|justification|analysis|thought)\w*" *:|Ġ|<unused9[45]>'
    r"|my thought process:| FINAL RESPONSE\]"
)
_VARIANTS = [
    *("plain", "anchor", "mid_anchor", "practice", "reference", "turn"),
    *("attention", "degraded", "volume", "headphones", "dictation"),
]


class Upgrade:
    """Each public method brings some of the stored rows up to date."""

    def __init__(self, apps: Any, alias: str) -> None:
        self._apps, self._alias = apps, alias

    def _rows(self, model: str) -> Any:
        return self._apps.get_model("annotation", model).objects.using(self._alias)

    def _enqueue(self, study: int, queue: str, handler: str) -> None:
        self._rows("Job").create(study_id=study, queue=queue, handler=handler, arguments={"study_id": study})

    def key_jobs(self) -> None:
        """A job named its handler by a module's path, which ends in what is now its key."""
        jobs = self._rows("Job")
        for path in set(jobs.values_list("handler", flat=True)):
            jobs.filter(handler=path).update(handler=path.rpartition(".")[2])

    def copy_instructions(self) -> None:
        """An earlier import kept an item's instruction as a tag."""
        items = self._rows("Item")
        for pk, tags in list(items.filter(tags__icontains="instruct").values_list("pk", "tags")):
            named = dict(tag.split("=", 1) for tag in tags if "=" in tag)
            if found := named.get("instruction") or named.get("instruct") or named.get("instructions"):
                items.filter(pk=pk).update(instruction=found)

    def keep_whole_clips(self) -> None:
        """A test that has left draft was rendered with whole clips."""
        self._rows("ListeningTest").exclude(status="draft").update(whole_clips=True)

    def name_former_defaults(self) -> None:
        """The default models and metrics changed. What a study was scored with must not change with them."""
        for study in self._rows("Study").values_list("pk", flat=True):
            scoring, _ = self._rows("ScoringSettings").get_or_create(study_id=study)
            scoring.metrics_chosen = True
            for option, (model, replacing) in _FORMER_MODELS.items():
                if not any(map(scoring.options.get, replacing)) and self._has_used(study, model):
                    scoring.options[option] = model
            scoring.save()

    def _has_used(self, study: int, model: str) -> bool:
        recipes = self._rows("Recipe").filter(Q(settings__model=model) | Q(settings__asr__model=model))
        scores = self._rows("Score").filter(output__system__study=study, value__isnull=False)
        scored = scores.filter(recipe__in=recipes).values_list("recipe__metric", "recipe__language")
        in_force = self._rows("StudyMetric").filter(study=study, recipe__isnull=False)
        others = set(in_force.exclude(recipe__in=recipes).values_list("metric", "language"))
        # A stored embedding can be compared only with its own model's.
        embedded = self._rows("Item").filter(study=study, prompt_embedding__model=model)
        return bool(set(scored.distinct()) - others) or embedded.exists()

    def ask_to_reread(self) -> None:
        """A worker finds the audio that was misread, since reading it all would hold up the upgrade."""
        spoken = self._rows("Output").filter(audio__isnull=False)
        for study in spoken.values_list("system__study", flat=True).order_by().distinct():
            self._enqueue(study, "media", "reread_audio")

    def gather_batch_options(self) -> None:
        for batch in self._rows("Batch").select_related("study"):
            batch.options = {name: getattr(batch, name) for name in _BATCH_OPTIONS}
            if batch.study.suite and batch.status == "imported":
                batch.options["suite"] = batch.study.suite
                batch.summary.setdefault("adds_something", True)
            batch.save(update_fields=["options", "summary"])

    def pass_steps_on(self) -> None:
        """A checkpoint's new version lost its run and step, so curves showed the audio that it replaced."""
        systems = self._rows("System")
        for system in list(systems.filter(step__isnull=False).order_by("-version")):
            later = systems.filter(study=system.study_id, name=system.name, version__gt=system.version)
            later.filter(step=None, run="").update(run=system.run, step=system.step)

    def drop_shared_items_option(self) -> None:
        """Comparing two systems on the items that both have is now the default."""
        files = self._rows("RatingsFile")
        for pk, options in list(files.values_list("pk", "options")):
            options.pop("shared_items", None)
            files.filter(pk=pk).update(options=options)

    def drop_misread_grades(self) -> None:
        """Suites once read a reply's reasoning as its answer. A worker grades those replies again."""
        reasoned = Q(recipe__metric__startswith="bench:", output__text__iregex=_REASONING)
        # MMAU's careful extraction now finds a letter in more replies, and prefers it to its explanation.
        lettered = Q(details__choice=None) | Q(output__text__regex=r"[A-H](\W+| is ).{20}|(is|one) [A-H]\W")
        misread = self._rows("Score").filter(reasoned | (Q(recipe__metric="bench:mmau") & lettered))
        for study in set(misread.values_list("output__system__study", flat=True)):
            self._enqueue(study, "models", "score_study")
            self._enqueue(study, "api", "call_services")
        misread.delete()


def upgrade_rows(apps: Any, editor: Any) -> None:
    upgrade = Upgrade(apps, editor.connection.alias)
    upgrade.key_jobs()
    upgrade.copy_instructions()
    upgrade.keep_whole_clips()
    upgrade.name_former_defaults()
    upgrade.ask_to_reread()
    upgrade.gather_batch_options()
    upgrade.pass_steps_on()
    upgrade.drop_shared_items_option()
    upgrade.drop_misread_grades()
    # PostgreSQL alters no table while checks of its changed rows are still deferred.
    editor.connection.check_constraints()


def _id() -> tuple[str, Any]:
    return "id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")


def _added(model: str, **fields: Any) -> list[migrations.AddField]:
    return [migrations.AddField(model, name, field) for name, field in fields.items()]


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0014_raters_marks"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            "SpeakerPrompt",
            [
                _id(),
                ("speaker", models.PositiveSmallIntegerField(help_text="The 1 of [S1].")),
                ("text", models.TextField(blank=True)),
                ("audio", models.ForeignKey("annotation.audio", models.PROTECT, "+")),
                ("item", models.ForeignKey("annotation.item", models.CASCADE, "speaker_prompts")),
            ],
            options={
                "ordering": ["speaker"],
                "constraints": [
                    models.UniqueConstraint(fields=("item", "speaker"), name="one_prompt_per_speaker")
                ],
            },
        ),
        migrations.CreateModel(
            "ReadOnlyLink",
            [
                _id(),
                ("label", models.CharField(blank=True, help_text="Whom it is for.", max_length=150)),
                (
                    "digest",
                    models.CharField(help_text="SHA-256 of the link's secret.", max_length=64, unique=True),
                ),
                ("expires_at", models.DateTimeField()),
                ("made_by", models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, "+")),
                ("study", models.ForeignKey("annotation.study", models.CASCADE, "read_only_links")),
            ],
        ),
        *_added("batch", options=models.JSONField(blank=True, default=dict)),
        *_added(
            "item",
            instruction=models.TextField(
                blank=True, help_text="How the text is to be said. It is not spoken."
            ),
        ),
        *_added(
            "output",
            synthesis=models.JSONField(blank=True, help_text="Its times, or why it has no audio.", null=True),
        ),
        *_added(
            "listeningtest",
            answer_tag=models.CharField(
                blank=True, help_text="The tag with the right option.", max_length=100
            ),
            budget=models.FloatField(
                blank=True, help_text="The most that it may cost, to stop early.", null=True
            ),
            hourly_rate=models.FloatField(
                blank=True, help_text="What raters are paid, to stop early.", null=True
            ),
            mid_anchor=models.BooleanField(default=False, help_text="In MUSHRA, add the 7 kHz anchor."),
            options=models.JSONField(
                blank=True, default=list, help_text="Those of a choice, as reports name them."
            ),
            whole_clips=models.BooleanField(
                default=False, help_text="Play long outputs whole, not as excerpts."
            ),
        ),
        *_added(
            "clip",
            cut=models.JSONField(blank=True, null=True),
            excerpt=models.PositiveSmallIntegerField(
                default=0, help_text="Which of its item's, counted from 0."
            ),
        ),
        migrations.AlterField(
            "clip",
            "variant",
            models.CharField(
                choices=[(variant, variant.replace("_", " ").title()) for variant in _VARIANTS],
                default="plain",
                max_length=12,
            ),
        ),
        *_added("trial", cut=models.JSONField(blank=True, null=True)),
        migrations.AlterField(
            "trial",
            "comment",
            models.TextField(blank=True, help_text="The rater's remark, or their answer in a screening."),
        ),
        *_added(
            "rating",
            choice=models.SmallIntegerField(
                blank=True,
                help_text="The option picked, from 1, where `value` says whether it scores.",
                null=True,
            ),
        ),
        *_added(
            "scoringsettings",
            metrics_chosen=models.BooleanField(
                default=False, help_text="Until then, the metrics follow the study's items."
            ),
        ),
        *_added(
            "studymetric",
            replacement=models.ForeignKey(
                "annotation.recipe",
                models.PROTECT,
                related_name="+",
                blank=True,
                null=True,
                help_text="It comes into force once its scores are complete.",
            ),
            outdated=models.BooleanField(default=False, help_text="No worker has seen the present settings."),
        ),
        *_added(
            "cachedresult",
            studies=models.ManyToManyField("annotation.study", "cached_results", db_constraint=False),
        ),
        migrations.RunPython(upgrade_rows),
        *(migrations.RemoveField("batch", name) for name in _BATCH_OPTIONS),
    ]
