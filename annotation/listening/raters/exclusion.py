"""Excluding, restoring and erasing a rater. The reasons that are given name raters only by pseudonym."""

import re
from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.db.models import F, Q, QuerySet

from annotation.figure_cache.store import forget
from annotation.listening.looks import take_looks
from annotation.listening.sitting.joining import fingerprint
from annotation.models import AuditEntry, ListeningTest, Rater, Sitting
from annotation.studies import audit
from annotation.studies.traces import empty_write_ahead_log, erase_from_copies
from autometrics.errors import InputError
from autometrics.ordering import group_values
from autometrics.storing import storable

LONGEST_REASON = 300
# In lower case these are words. Any other name is replaced however it is typed.
_NAMES_THAT_ARE_WORDS = """
a ace amber an angel april art august autumn bell ben bill bin black bob brown buddy can carol chance chase
cherry chin chip cliff cook crystal daisy dawn day dean do don drew earl eve faith fan frank gene go grace
grant gray green guy hang he heather holly hope hunter i iris ivy jack jade jean joy june just king lane
lily long love low man march mark matt max may melody miles min nick no page pat patience pearl penny pierce
ping price ray reed rich river rob robin rose ruby said sandy sky so song soon sue summer sun sunny tan ten to
victor violet wade ward way white will win wood you young
"""
# A letter of a script that parts its words with spaces: those before Thai, and accented Latin and Greek.
_LETTER = r"(?:(?=\w)[0-9A-Za-z\u00c0-\u0dff\u1e00-\u1fff])"
_LONGEST_SERIAL_NUMBER = 3
_KEPT = ("pk", "test_id", "number", "token", "preview", "turned_away")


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


def erase_rater(rater: Rater, *, user: audit.Actor = None) -> None:
    """Only the number stays, so that nobody inherits the pseudonym, and the link, which now says so.

    Someone who was turned away stays so, or they could join again and give other answers to the screening.
    """
    with transaction.atomic():
        stored = _locked_rater(rater)
        if stored.withdrawn:
            return
        rater.sittings.all().delete()
        # Saving a blank rater over the row also clears any field that is added to the model later.
        kept = {name: getattr(stored, name) for name in _KEPT}
        if stored.turned_away and stored.prolific_pid:
            kept["prolific_fingerprint"] = fingerprint(rater.test, stored.prolific_pid)
        Rater(**kept, withdrawn=True, created_at=rater.test.created_at).save()
        _erase_from_reasons(stored)
        action = "erased" if user else "withdrew"
        audit.record(rater.test.study, user, action, _audit_subject(rater))
        take_looks(rater.test_id)
        forget(rater.test.study_id)
        erase_from_copies(Rater.objects.get(pk=rater.pk))
        transaction.on_commit(empty_write_ahead_log)
    rater.refresh_from_db()


def _locked_rater(rater: Rater) -> Rater:
    """As stored. Locks come in the order in which a rater's requests take them, or the two could deadlock."""
    ListeningTest.objects.select_for_update(no_key=True).only("pk").get(pk=rater.test_id)
    # A submission holds its sitting's lock, so none can add a rating behind the decision.
    list(Sitting.objects.select_for_update().filter(rater=rater).only("pk"))
    return Rater.objects.select_for_update().get(pk=rater.pk)


def _audit_subject(rater: Rater) -> str:
    return _subject_prefix(rater.test_id) + rater.pseudonym


def decisions(test: ListeningTest) -> QuerySet[AuditEntry]:
    """Newest first."""
    return AuditEntry.objects.filter(study=test.study_id, subject__startswith=_subject_prefix(test.pk))


def _subject_prefix(test_id: int) -> str:
    return f"test/{test_id}/rater/"


def _decide(rater: Rater, user: audit.Actor, action: str, reason: str) -> str:
    if _locked_rater(rater).withdrawn:
        raise InputError(f"{rater} has withdrawn, so there are no ratings to decide on.")
    reason = " ".join(storable(reason, " ").split())
    if not reason:
        raise InputError("Give a reason, so that others can follow the decision.")
    if len(reason) > LONGEST_REASON:
        raise InputError(f"Keep the reason within {LONGEST_REASON} characters.")
    # Reasons for exclusion are printed in reports, where a rater must stay a pseudonym.
    reason = _without_identities(reason, rater)
    audit.record(rater.test.study, user, action, _audit_subject(rater), reason)
    return reason


def _without_identities(text: str, rater: Rater) -> str:
    """This rater's in any case. Another's too, unless it is one word in lower case, such as "pilot"."""
    raters = rater.test.raters.filter(preview=False)
    owners = group_values((identity, each) for each in raters for identity in _identities(each))
    for identity in sorted(owners, key=lambda identity: (-len(identity), rater not in owners[identity])):
        only, *others = set(owners[identity])
        is_theirs = rater in owners[identity]
        pseudonym = rater.pseudonym if is_theirs else "another rater" if others else only.pseudonym
        words = _NAMES_THAT_ARE_WORDS.split()
        if not is_theirs and identity.isalpha() and identity != identity.lower():
            words.append(identity.lower())
        text = _replaced(text, identity, pseudonym, {word: word for word in words})
    return text


def _erase_from_reasons(rater: Rater) -> None:
    """Remove the rater from every reason in the study, in any letter case, whoever it is about."""
    study, subject = rater.test.study, _audit_subject(rater)
    entries = study.audit_entries.filter(subject__contains="/rater/").exclude(reason="")
    # An entry from an old archive may have lost the number of its test.
    entries.filter(subject__in=[subject, f"test/?/rater/{rater.pseudonym}"]).update(reason="")
    # "will" may be the name or the word. The pseudonym in place of the word would tell the name.
    gaps = {word: "…" if len(word) > 1 else word for word in _NAMES_THAT_ARE_WORDS.split()}

    def clean(rows: QuerySet[Any], column: str, in_their_test: Q) -> None:
        for pk, written, is_theirs in rows.annotate(theirs=in_their_test).values_list("pk", column, "theirs"):
            text = written
            for identity in _identities(rater):
                text = _replaced(text, identity, rater.pseudonym if is_theirs else "another rater", gaps)
            if text != written:
                rows.filter(pk=pk).update(**{column: text})

    clean(entries, "reason", Q(subject__startswith=_subject_prefix(rater.test_id)))
    clean(Rater.objects.filter(test__study=study).exclude(exclusion=""), "exclusion", Q(test=rater.test_id))


def _identities(rater: Rater) -> list[str]:
    known = (rater.prolific_pid, rater.prolific_session, " ".join(rater.label.split()))
    return [each for each in known if each and not (each.isdigit() and len(each) <= _LONGEST_SERIAL_NUMBER)]


def _replaced(text: str, identity: str, pseudonym: str, exceptions: Mapping[str, str]) -> str:
    """In any case. `exceptions` says what certain spellings become instead."""
    # "Straßer" is "STRASSER" in upper case, and either may be the one that was stored.
    spellings = re.sub("(?i)ss|ß", "(?:ss|ß)", re.escape(identity))
    if not re.search(spellings, text, re.IGNORECASE):
        return text
    before = f"(?<!{_LETTER})" if re.match(_LETTER, identity) else ""
    after = rf"(?!{_LETTER}|['’]t\b)" if re.match(_LETTER, identity[-1]) else ""
    return re.sub(f"(?i){before}{spellings}{after}", lambda found: exceptions.get(found[0], pseudonym), text)
