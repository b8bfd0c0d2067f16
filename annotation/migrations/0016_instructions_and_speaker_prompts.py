"""Items gain an instruction, which an earlier import kept as a tag, and a prompt for each speaker."""

from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def copy_from_tags(apps: Any, editor: Any) -> None:
    items = apps.get_model("annotation", "Item").objects.using(editor.connection.alias)
    for pk, tags in list(items.filter(tags__icontains="instruct").values_list("pk", "tags")):
        named = dict(tag.split("=", 1) for tag in tags if "=" in tag)
        if found := named.get("instruction") or named.get("instruct") or named.get("instructions"):
            items.filter(pk=pk).update(instruction=found)


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0015_stable_job_keys"),
    ]

    operations = [
        migrations.AddField(
            model_name="item",
            name="instruction",
            field=models.TextField(blank=True, help_text="How the text is to be said. It is not spoken."),
        ),
        migrations.CreateModel(
            name="SpeakerPrompt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("speaker", models.PositiveSmallIntegerField(help_text="The 1 of [S1].")),
                ("text", models.TextField(blank=True)),
                (
                    "audio",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="annotation.audio"
                    ),
                ),
                (
                    "item",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="speaker_prompts",
                        to="annotation.item",
                    ),
                ),
            ],
            options={
                "ordering": ["speaker"],
                "constraints": [
                    models.UniqueConstraint(fields=("item", "speaker"), name="one_prompt_per_speaker")
                ],
            },
        ),
        migrations.RunPython(copy_from_tags, migrations.RunPython.noop),
    ]
