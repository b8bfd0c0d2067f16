"""Erasing a rater, when they withdraw or ask an admin to."""

from django.db import transaction

from annotation.figure_cache.store import forget
from annotation.listening.looks import take_looks
from annotation.listening.raters.exclusion import audit_subject, erase_from_reasons, locked_rater
from annotation.listening.raters.recruiting import fingerprint
from annotation.models import Rater
from annotation.studies import audit
from annotation.studies.traces import empty_write_ahead_log, erase_from_copies

_KEPT = ("pk", "test_id", "number", "token", "preview", "turned_away")


def erase_rater(rater: Rater, *, user: audit.Actor = None) -> None:
    """Only the number stays, so that nobody inherits the pseudonym, and the link, which now says so.

    Someone who was turned away stays so, or they could join again and give other answers to the screening.
    """
    with transaction.atomic():
        stored = locked_rater(rater)
        if stored.withdrawn:
            return
        rater.sittings.all().delete()
        # Saving a blank rater over the row also clears any field that is added to the model later.
        kept = {name: getattr(stored, name) for name in _KEPT}
        if stored.turned_away and stored.prolific_pid:
            kept["prolific_fingerprint"] = fingerprint(rater.test, stored.prolific_pid)
        Rater(**kept, withdrawn=True, created_at=rater.test.created_at).save()
        erase_from_reasons(stored)
        action = "erased" if user else "withdrew"
        audit.record(study=rater.test.study, user=user, action=action, subject=audit_subject(rater))
        take_looks(rater.test_id)
        forget(rater.test.study_id)
        erase_from_copies(Rater.objects.get(pk=rater.pk))
        transaction.on_commit(empty_write_ahead_log)
    rater.refresh_from_db()
