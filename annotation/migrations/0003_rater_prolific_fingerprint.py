from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0002_keep_gpt5_as_judge"),
    ]

    operations = [
        migrations.AddField(
            model_name="rater",
            name="prolific_fingerprint",
            field=models.CharField(
                blank=True,
                help_text="In place of the erased id of someone who was turned away.",
                max_length=64,
            ),
        ),
    ]
