"""Suites once read a reply's reasoning as its answer. Such grades are dropped, and made again by a worker."""

from typing import Any

from django.db import migrations
from django.db.models import Q

_MARKS = r"<[|/]*(\w+:)?(think|thought|reason|analysis|reflection|scratchpad|channel|begin_of)|\[THINK|◁|▁"


def drop_misread_grades(apps: Any, schema_editor: Any) -> None:
    alias = schema_editor.connection.alias
    scores, jobs = (apps.get_model("annotation", model).objects.using(alias) for model in ("Score", "Job"))
    # MMAU's careful extraction now finds a letter in more replies.
    no_choice = Q(recipe__metric="bench:mmau", details__choice=None)
    misread = scores.filter(Q(recipe__metric__startswith="bench:", output__text__iregex=_MARKS) | no_choice)
    for study in set(misread.values_list("output__system__study", flat=True)):
        for queue, handler in ("models", "score_study"), ("api", "call_services"):
            jobs.create(study_id=study, queue=queue, handler=handler, arguments={"study_id": study})
    misread.delete()


class Migration(migrations.Migration):
    dependencies = [("annotation", "0023_ratings_files_on_shared_items")]
    operations = [migrations.RunPython(drop_misread_grades, migrations.RunPython.noop)]
