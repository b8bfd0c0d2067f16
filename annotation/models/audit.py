from django.conf import settings
from django.db import models

from annotation.models.studies import Study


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

    def __str__(self) -> str:
        return f"{self.action}: {self.subject}"
