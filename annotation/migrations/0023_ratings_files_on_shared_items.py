"""Comparing two systems on the items that both have is now the default, so it is no longer an option."""

from typing import Any

from django.db import migrations


def drop_the_option(apps: Any, editor: Any) -> None:
    files = apps.get_model("annotation", "RatingsFile").objects.using(editor.connection.alias)
    for pk, options in list(files.values_list("pk", "options")):
        options.pop("shared_items", None)
        files.filter(pk=pk).update(options=options)


class Migration(migrations.Migration):
    dependencies = [("annotation", "0022_output_synthesis")]
    operations = [migrations.RunPython(drop_the_option, migrations.RunPython.noop)]
