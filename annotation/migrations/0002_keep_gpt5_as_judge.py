"""A study that GPT-5 judged by default now names it, so that a new default does not replace its scores."""

from typing import Any

from django.db import migrations
from django.db.models import Exists, OuterRef


def name_the_judge(apps: Any, schema_editor: Any) -> None:
    def rows(model: str) -> Any:
        return apps.get_model("annotation", model).objects.using(schema_editor.connection.alias)

    scores = rows("Score").filter(
        recipe=OuterRef("recipe"), output__system__study=OuterRef("study"), value__isnull=False
    )
    judged = rows("StudyMetric").filter(Exists(scores), imported=False, recipe__settings__model="gpt-5")
    for study in set(judged.values_list("study", flat=True)):
        settings, _ = rows("ScoringSettings").get_or_create(study_id=study)
        settings.options["judge_model"] = settings.options.get("judge_model") or "gpt-5"
        settings.save()


class Migration(migrations.Migration):
    dependencies = [("annotation", "0001_initial")]

    operations = [migrations.RunPython(name_the_judge, migrations.RunPython.noop)]
