from django.conf import settings
from django.db import models

from annotation.models.studies import Membership, Study


class Invitation(models.Model):
    """A one-time link that makes a new account. It names no account, so it can never open one."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="invitations")
    invited_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    colleague = models.CharField(max_length=150)
    role = models.CharField(max_length=12, choices=Membership.Role)
    digest = models.CharField(max_length=64, unique=True, help_text="SHA-256 of the link's secret.")
    expires_at = models.DateTimeField()


class ReadOnlyLink(models.Model):
    """Shows a study's results and audio to whoever holds it, with no account."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="read_only_links")
    made_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    label = models.CharField(max_length=150, blank=True, help_text="Whom it is for.")
    digest = models.CharField(max_length=64, unique=True, help_text="SHA-256 of the link's secret.")
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.label or f"Link {self.pk}"


class AttemptCount(models.Model):
    """Recent attempts from one address or at one account. Written by `annotation.throttle`."""

    key = models.CharField(max_length=64, primary_key=True, help_text="A keyed hash, never an address.")
    count = models.PositiveIntegerField(default=0)
    expires_at = models.DateTimeField(db_index=True)


class ApiToken(models.Model):
    """Lets a program act as a user. Only the secret's hash is kept."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="api_tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    ending = models.CharField(max_length=4, help_text="The secret's last characters, to tell tokens apart.")
    created_at = models.DateTimeField(auto_now_add=True)
    used_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-pk"]


class AuditEntry(models.Model):
    """Who did what to a study, when and why. Written by `annotation.studies.audit.record`."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="audit_entries")
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    username = models.CharField(max_length=150, blank=True, help_text="Outlives the account.")
    action = models.CharField(max_length=40)
    subject = models.CharField(max_length=200, help_text="What was acted on, such as test/3/rater/R012.")
    reason = models.TextField(blank=True)
    time = models.DateTimeField()

    class Meta:
        ordering = ["-time", "-pk"]
        verbose_name_plural = "audit entries"
