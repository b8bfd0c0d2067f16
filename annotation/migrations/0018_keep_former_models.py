"""The default models and metrics changed. What a study was scored with must not change with them.

What it made of misread audio must. A worker finds those files, since reading all would hold up the upgrade.
"""

from typing import Any

from django.db import migrations, models
from django.db.models import Q

# By the option that names each: the former default, and the options that would have replaced it.
_FORMER = {
    "speaker": ("microsoft/wavlm-base-plus-sv", ["speaker"]),
    "asr_zh": ("funasr/paraformer-zh", ["asr_zh", "asr"]),
}


def name_former_defaults(apps: Any, schema_editor: Any) -> None:
    def rows(model: str) -> Any:
        return apps.get_model("annotation", model).objects.using(schema_editor.connection.alias)

    def used(study: int, model: str) -> bool:
        recipes = rows("Recipe").filter(Q(settings__model=model) | Q(settings__asr__model=model))
        scored = rows("Score").filter(recipe__in=recipes, output__system__study=study, value__isnull=False)
        in_force = rows("StudyMetric").filter(study=study, recipe__isnull=False)
        others = set(in_force.exclude(recipe__in=recipes).values_list("metric", "language"))
        # A stored embedding can be compared only with its own model's.
        embedded = rows("Item").filter(study=study, prompt_embedding__model=model)
        measures = set(scored.values_list("recipe__metric", "recipe__language").distinct())
        return bool(measures - others) or embedded.exists()

    for study in rows("Study").values_list("pk", flat=True):
        settings, _ = rows("ScoringSettings").get_or_create(study_id=study)
        settings.metrics_chosen = True
        for option, (model, replacing) in _FORMER.items():
            if not any(map(settings.options.get, replacing)) and used(study, model):
                settings.options[option] = model
        settings.save()


def ask_to_reread(apps: Any, schema_editor: Any) -> None:
    alias = schema_editor.connection.alias
    outputs, jobs = (apps.get_model("annotation", model).objects.using(alias) for model in ("Output", "Job"))
    for study in (
        outputs.filter(audio__isnull=False).values_list("system__study", flat=True).order_by().distinct()
    ):
        jobs.create(study_id=study, queue="media", handler="reread_audio", arguments={"study_id": study})


class Migration(migrations.Migration):
    dependencies = [("annotation", "0017_excerpts_choices_and_budgets")]

    operations = [
        migrations.AddField(
            "scoringsettings",
            "metrics_chosen",
            models.BooleanField(default=False, help_text="Until then, the metrics follow the study's items."),
        ),
        migrations.RunPython(name_former_defaults, migrations.RunPython.noop),
        migrations.RunPython(ask_to_reread, migrations.RunPython.noop),
    ]
