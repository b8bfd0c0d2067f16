"""A study's admins and researchers, the invitations that bring new ones, and its read-only links."""

from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from annotation import clock
from annotation.models import Invitation, Membership, ReadOnlyLink, Study
from annotation.models.tokens import digest_of, new_token
from annotation.studies import audit
from autometrics.errors import InputError

INVITATION_LIFE = timedelta(days=7)


@transaction.atomic
def add_member(study: Study, *, username: str, role: str, by: audit.Actor) -> None:
    user = User.objects.filter(username=User.normalize_username(username), is_active=True).first()
    if user is None:
        raise InputError(f"There is no account '{username}'. Check the spelling, or invite them.")
    if not Membership.objects.get_or_create(study=study, user=user, defaults={"role": role})[1]:
        raise InputError(f"{user} is already a member of this study.")
    audit.record(study, by, f"added {role}", f"member/{user}")


@transaction.atomic
def change_role(member: Membership, role: str, *, by: audit.Actor) -> None:
    if role == member.role:
        return
    if role != Membership.Role.ADMIN:
        _step_down(member)
    Membership.objects.filter(pk=member.pk).update(role=role)
    audit.record(member.study, by, f"made {role}", f"member/{member.user}")


@transaction.atomic
def remove_member(member: Membership, *, by: audit.Actor) -> None:
    _step_down(member)
    member.delete()
    audit.record(member.study, by, "removed", f"member/{member.user}")


@transaction.atomic
def invite(study: Study, *, colleague: str, role: str, by: User) -> str:
    """The link's secret, which is not stored. It replaces an earlier link for the same colleague."""
    token = new_token()
    study.invitations.filter(colleague=colleague).delete()
    study.invitations.create(
        invited_by=by,
        colleague=colleague,
        role=role,
        digest=digest_of(token),
        expires_at=clock.now() + INVITATION_LIFE,
    )
    audit.record(study, by, f"invited {role}", f"invitation/{colleague}")
    return token


def open_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(expires_at__gt=clock.now()).order_by("pk")


@transaction.atomic
def cancel_invitation(invitation: Invitation, *, by: audit.Actor) -> None:
    invitation.delete()
    audit.record(invitation.study, by, "cancelled", f"invitation/{invitation.colleague}")


@transaction.atomic
def accept_invitation(invitation: Invitation, newcomer: User) -> None:
    """Spend the invitation on `newcomer`, an account that is not saved yet."""
    if not Invitation.objects.filter(pk=invitation.pk).delete()[0]:
        raise InputError("This link has just been used.")
    newcomer.save(force_insert=True)
    Membership.objects.create(study=invitation.study, user=newcomer, role=invitation.role)
    invited = f"Invited by {invitation.invited_by} as {invitation.colleague}"
    audit.record(invitation.study, newcomer, f"joined as {invitation.role}", f"member/{newcomer}", invited)


@transaction.atomic
def make_read_only_link(study: Study, *, label: str, days: int, by: User) -> str:
    """The link's secret, which is not stored."""
    token, ends = new_token(), clock.now() + timedelta(days=days)
    link = study.read_only_links.create(made_by=by, label=label, digest=digest_of(token), expires_at=ends)
    until = f"It works until {ends:%Y-%m-%d}."
    audit.record(study, by, "made", f"read-only link/{link}", until)
    return token


@transaction.atomic
def revoke_read_only_link(link: ReadOnlyLink, *, by: audit.Actor) -> None:
    audit.record(link.study, by, "revoked", f"read-only link/{link}")
    link.delete()


def _step_down(member: Membership) -> None:
    # The lock keeps two admins from removing each other at the same moment.
    study = Study.objects.select_for_update().get(pk=member.study_id)
    admins = study.memberships.filter(role=Membership.Role.ADMIN).values_list("pk", flat=True)
    if list(admins) == [member.pk]:
        raise InputError(f"{member.user} is this study's only admin. Make someone else an admin first.")
    # Otherwise they could come back through a link of their own making.
    study.invitations.filter(invited_by=member.user).delete()
    study.read_only_links.filter(made_by=member.user).delete()
