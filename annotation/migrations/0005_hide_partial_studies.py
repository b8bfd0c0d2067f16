from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("annotation", "0004_batch_reading_options")]
    operations = [
        migrations.AddField(
            "study",
            "hidden",
            models.BooleanField(default=False, help_text="Only part of it is here: it is coming or going."),
        ),
        migrations.AddIndex(
            "rating", models.Index(fields=["versus"], condition=models.Q(versus__isnull=False), name="by_versus")
        ),
    ]
