import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("annotation", "0020_batch_options")]

    operations = [
        migrations.AddField(
            "studymetric",
            "replacement",
            models.ForeignKey(
                blank=True,
                help_text="It comes into force once its scores are complete.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="annotation.recipe",
            ),
        ),
        migrations.AddField(
            "studymetric",
            "outdated",
            models.BooleanField(default=False, help_text="No worker has seen the present settings."),
        ),
        migrations.AddField(
            "cachedresult",
            "studies",
            models.ManyToManyField(db_constraint=False, related_name="cached_results", to="annotation.study"),
        ),
    ]
