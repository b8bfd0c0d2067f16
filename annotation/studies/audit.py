"""The log of who changed or excluded what in a study."""

import re
from collections.abc import Mapping

from django.contrib.auth.models import AnonymousUser, User
from django.forms import BaseForm

from annotation import clock
from annotation.models import AuditEntry, ListeningTest, Study

_LONGEST_SUBJECT = 200

Actor = User | AnonymousUser | None
"""Anyone but a `User` has no account: a rater, or a command."""


def record(study: Study, user: Actor, action: str, subject: str, reason: str = "") -> None:
    account = user if isinstance(user, User) else None
    AuditEntry.objects.create(
        study=study,
        user=account,
        username=account.get_username() if account else "",
        action=action,
        subject=subject[:_LONGEST_SUBJECT],
        reason=reason,
        time=clock.now(),
    )


def log_command(study: Study, action: str, subject: str, details: str = "") -> None:
    """Record what a command on the server has just done."""
    reason = f"By a command on the server. {details}".strip()
    record(study, None, action, subject, reason)


def test_subject(test: ListeningTest) -> str:
    return f"test/{test.pk} ({test.name})"


def log_test(user: Actor, test: ListeningTest, action: str, details: str = "") -> None:
    record(test.study, user, action, test_subject(test), details)


def renumbered(subject: str, ids: Mapping[str, Mapping[int, int]]) -> str:
    """A subject under the new ids of its "test" or "batch". One that is gone must name no other's id."""

    def renumber(found: re.Match[str]) -> str:
        return f"{found[1]}/{ids[found[1]].get(int(found[2]), '?')}"

    return re.sub(r"^(test|batch)/(\d+)(?=/| \(|$)", renumber, subject)[:_LONGEST_SUBJECT]


def changes(form: BaseForm) -> str:
    """The old and new value of each field that a valid form changes."""
    return "; ".join(
        f"{name}: {form[name].initial} → {form.cleaned_data[name]}" for name in form.changed_data
    )
