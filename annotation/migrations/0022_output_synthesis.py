from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("annotation", "0021_replacement_recipes")]

    operations = [
        migrations.AddField(
            model_name="output",
            name="synthesis",
            field=models.JSONField(blank=True, help_text="Its times, or why it has no audio.", null=True),
        )
    ]
