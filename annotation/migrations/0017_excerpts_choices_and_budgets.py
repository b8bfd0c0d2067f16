from typing import Any

from django.db import migrations, models


def keep_whole_clips(apps: Any, schema_editor: Any) -> None:
    """A test that has left draft was rendered with whole clips."""
    tests = apps.get_model("annotation", "ListeningTest").objects.using(schema_editor.connection.alias)
    tests.exclude(status="draft").update(whole_clips=True)


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0016_instructions_and_speaker_prompts"),
    ]

    operations = [
        migrations.AddField(
            model_name="clip",
            name="cut",
            field=models.JSONField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="clip",
            name="excerpt",
            field=models.PositiveSmallIntegerField(
                default=0, help_text="Which of its item's, counted from 0."
            ),
        ),
        migrations.AddField(
            model_name="listeningtest",
            name="answer_tag",
            field=models.CharField(blank=True, help_text="The tag with the right option.", max_length=100),
        ),
        migrations.AddField(
            model_name="listeningtest",
            name="budget",
            field=models.FloatField(
                blank=True, help_text="The most that it may cost, to stop early.", null=True
            ),
        ),
        migrations.AddField(
            model_name="listeningtest",
            name="hourly_rate",
            field=models.FloatField(blank=True, help_text="What raters are paid, to stop early.", null=True),
        ),
        migrations.AddField(
            model_name="listeningtest",
            name="mid_anchor",
            field=models.BooleanField(default=False, help_text="In MUSHRA, add the 7 kHz anchor."),
        ),
        migrations.AddField(
            model_name="listeningtest",
            name="options",
            field=models.JSONField(
                blank=True, default=list, help_text="Those of a choice, as reports name them."
            ),
        ),
        migrations.AddField(
            model_name="listeningtest",
            name="whole_clips",
            field=models.BooleanField(default=False, help_text="Play long outputs whole, not as excerpts."),
        ),
        migrations.AddField(
            model_name="rating",
            name="choice",
            field=models.SmallIntegerField(
                blank=True,
                help_text="The option picked, from 1, where `value` says whether it scores.",
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="trial",
            name="cut",
            field=models.JSONField(blank=True, null=True),
        ),
        migrations.AlterField(
            model_name="clip",
            name="variant",
            field=models.CharField(
                choices=[
                    ("plain", "Plain"),
                    ("anchor", "Anchor"),
                    ("mid_anchor", "Mid Anchor"),
                    ("practice", "Practice"),
                    ("reference", "Reference"),
                    ("turn", "Turn"),
                    ("attention", "Attention"),
                    ("degraded", "Degraded"),
                    ("volume", "Volume"),
                    ("headphones", "Headphones"),
                    ("dictation", "Dictation"),
                ],
                default="plain",
                max_length=12,
            ),
        ),
        migrations.AlterField(
            model_name="trial",
            name="comment",
            field=models.TextField(
                blank=True, help_text="The rater's remark, or their answer in a screening."
            ),
        ),
        migrations.RunPython(keep_whole_clips, migrations.RunPython.noop),
    ]
