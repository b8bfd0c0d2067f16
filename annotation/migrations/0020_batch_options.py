from typing import Any

from django.db import migrations, models

OPTIONS = ["language", "system", "new_version", "pattern", "columns", "encoding", "test_set", "run", "step"]


def gather_options(apps: Any, schema_editor: Any) -> None:
    batches = apps.get_model("annotation", "Batch").objects.using(schema_editor.connection.alias)
    for batch in batches.select_related("study"):
        batch.options = {name: getattr(batch, name) for name in OPTIONS}
        if batch.study.suite and batch.status == "imported":
            batch.options["suite"] = batch.study.suite
            batch.summary.setdefault("adds_something", True)
        batch.save(update_fields=["options", "summary"])


def pass_steps_on_to_new_versions(apps: Any, schema_editor: Any) -> None:
    """A new version of a checkpoint lost its run and step, so curves showed the audio that it replaced."""
    systems = apps.get_model("annotation", "System").objects.using(schema_editor.connection.alias)
    for system in list(systems.filter(step__isnull=False).order_by("-version")):
        later = systems.filter(study=system.study_id, name=system.name, version__gt=system.version)
        later.filter(step=None, run="").update(run=system.run, step=system.step)


class Migration(migrations.Migration):
    dependencies = [("annotation", "0019_read_only_links")]

    operations = [
        migrations.AddField("batch", "options", models.JSONField(blank=True, default=dict)),
        migrations.RunPython(gather_options),
        *(migrations.RemoveField("batch", name) for name in OPTIONS),
        migrations.RunPython(pass_steps_on_to_new_versions),
    ]
