"""A job named its handler by a module's path, which ends in what is now its key."""

from typing import Any

from django.db import migrations


def keep_the_key(apps: Any, editor: Any) -> None:
    jobs = apps.get_model("annotation", "Job").objects.using(editor.connection.alias)
    for path in set(jobs.values_list("handler", flat=True)):
        jobs.filter(handler=path).update(handler=path.rpartition(".")[2])


class Migration(migrations.Migration):
    dependencies = [("annotation", "0014_raters_marks")]
    operations = [migrations.RunPython(keep_the_key, migrations.RunPython.noop)]
