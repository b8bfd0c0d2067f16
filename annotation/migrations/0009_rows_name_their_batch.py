from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def _batch_of(model: str) -> migrations.AddField:
    field: Any = models.ForeignKey(
        blank=True,
        null=True,
        on_delete=django.db.models.deletion.SET_NULL,
        related_name=f"{model}s",
        to="annotation.batch",
    )
    return migrations.AddField(model_name=model, name="batch", field=field)


class Migration(migrations.Migration):
    dependencies = [("annotation", "0008_listening_test_baseline")]
    operations = [_batch_of("item"), _batch_of("output")]
