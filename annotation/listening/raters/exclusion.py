"""An admin's decisions on whose ratings count, and their history."""

from django.db import transaction
from django.db.models import F, QuerySet

from annotation.listening.looks import take_looks
from annotation.listening.raters.identities import without_identities
from annotation.models import AuditEntry, ListeningTest, Rater, Sitting
from annotation.studies import audit
from autometrics.errors import InputError
from autometrics.storing import storable

LONGEST_REASON = 300


@transaction.atomic
def exclude_rater(rater: Rater, *, user: audit.Actor, reason: str) -> None:
    """Their ratings stay stored but stop counting, which returns their trials to the pool."""
    rater.exclusion = _decide(rater, user, "excluded", reason)
    rater.save(update_fields=["exclusion"])
    take_looks(rater.test_id)


@transaction.atomic
def restore_rater(rater: Rater, *, user: audit.Actor, reason: str) -> None:
    """Lift every exclusion, automatic ones too. Someone who was turned away may then rate."""
    _decide(rater, user, "restored", reason)
    rater.refresh_from_db(fields=["turned_away"])
    if rater.turned_away:
        # The screening cut the sitting short; they carry on from where it stopped them.
        rater.sittings.filter(answered__lt=F("length")).update(finished_at=None)
    rater.exclusion, rater.turned_away = "", False
    rater.save(update_fields=["exclusion", "turned_away"])
    Sitting.objects.filter(rater=rater).update(exclusion="")
    take_looks(rater.test_id)


def locked_rater(rater: Rater) -> Rater:
    """As stored. Locks come in the order in which a rater's requests take them, or the two could deadlock."""
    ListeningTest.objects.select_for_update(no_key=True).only("pk").get(pk=rater.test_id)
    # A submission holds its sitting's lock, so none can add a rating behind the decision.
    list(Sitting.objects.select_for_update().filter(rater=rater).only("pk"))
    return Rater.objects.select_for_update().get(pk=rater.pk)


def audit_subject(rater: Rater) -> str:
    return _subject_prefix(rater.test_id) + rater.pseudonym


def decisions(test: ListeningTest) -> QuerySet[AuditEntry]:
    """Newest first."""
    return AuditEntry.objects.filter(study=test.study_id, subject__startswith=_subject_prefix(test.pk))


def _subject_prefix(test_id: int) -> str:
    return f"test/{test_id}/rater/"


def _decide(rater: Rater, user: audit.Actor, action: str, reason: str) -> str:
    if locked_rater(rater).withdrawn:
        raise InputError(f"{rater} has withdrawn, so there are no ratings to decide on.")
    reason = " ".join(storable(reason, " ").split())
    if not reason:
        raise InputError("Give a reason, so that others can follow the decision.")
    if len(reason) > LONGEST_REASON:
        raise InputError(f"Keep the reason within {LONGEST_REASON} characters.")
    # Reasons for exclusion are printed in reports, where a rater must stay a pseudonym.
    reason = without_identities(reason, rater)
    audit.record(
        study=rater.test.study, user=user, action=action, subject=audit_subject(rater), reason=reason
    )
    return reason
