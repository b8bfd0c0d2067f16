from django.db import models

from annotation.models.studies import Study


class Job(models.Model):
    """Background work. This row is the truth; a broker message only wakes a worker."""

    class Status(models.TextChoices):
        WAITING = "waiting"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    study = models.ForeignKey(Study, models.CASCADE, related_name="jobs")
    queue = models.CharField(max_length=20)
    handler = models.CharField(max_length=200)
    arguments = models.JSONField(default=dict)
    status = models.CharField(max_length=10, choices=Status, default=Status.WAITING)
    attempts = models.PositiveSmallIntegerField(default=0)
    excused = models.PositiveSmallIntegerField(default=0, help_text="Attempts that an outage cut short.")
    not_before = models.DateTimeField(null=True, blank=True, help_text="When to try again.")
    lease_until = models.DateTimeField(null=True, blank=True)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        indexes = [models.Index(fields=["status", "queue"])]

    def __str__(self) -> str:
        return f"{self.handler} ({self.status})"
