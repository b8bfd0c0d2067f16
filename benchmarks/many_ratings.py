"""A million stored ratings in seconds. Import it once Django is set up."""

import math

from django.db import connection, transaction

from annotation.listening.sitting.joining import add_raters
from annotation.models import ListeningTest, Rating, Sitting, Trial


def fill_ratings(test: ListeningTest, total: int) -> None:
    """Copy a finished sitting to new raters until `total` are stored. The planner ignores the copies."""
    _copy_sitting(test, total)
    # Real ratings arrive over weeks. Left to itself, PostgreSQL would tidy up after these during the timing.
    chores = ["VACUUM ANALYZE", "CHECKPOINT"] if connection.vendor == "postgresql" else ["ANALYZE"]
    with connection.cursor() as cursor:
        for chore in chores:
            cursor.execute(chore)


@transaction.atomic
def _copy_sitting(test: ListeningTest, total: int) -> None:
    model = Sitting.objects.filter(rater__test=test, finished_at__isnull=False).earliest("pk")
    copies = math.ceil((total - Rating.objects.count()) / Rating.objects.filter(trial__sitting=model).count())
    if copies < 1:
        return
    same = {
        name: getattr(model, name)
        for name in ("length", "answered", "started_at", "active_at", "finished_at")
    }
    first, *_ = Sitting.objects.bulk_create(
        Sitting(rater=rater, number=1, exclusion="A simulated copy", **same)
        for rater in add_raters(test, ["Simulated rater"] * copies)
    )
    kept = (field for field in Trial._meta.concrete_fields if field.name not in ("id", "sitting", "token"))
    columns = [connection.ops.quote_name(str(field.column)) for field in kept]
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO annotation_trial (sitting_id, token, {', '.join(columns)}) "
            f"SELECT s.id, s.id || '-' || t.position, {', '.join(f't.{column}' for column in columns)} "
            "FROM annotation_sitting s CROSS JOIN annotation_trial t WHERE s.id >= %s AND t.sitting_id = %s",
            [first.pk, model.pk],
        )
        cursor.execute(
            "INSERT INTO annotation_rating (trial_id, slot, clip_id, question, value, counted) "
            "SELECT made.id, r.slot, r.clip_id, r.question, r.value, r.counted FROM annotation_trial made "
            "JOIN annotation_trial t ON t.position = made.position "
            "JOIN annotation_rating r ON r.trial_id = t.id "
            "WHERE made.sitting_id >= %s AND t.sitting_id = %s",
            [first.pk, model.pk],
        )
