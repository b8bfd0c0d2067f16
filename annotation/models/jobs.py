"""The rows of background work: jobs, and figures that are computed once."""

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


class ChangeMark(models.Model):
    """A number that the database's triggers draw afresh whenever one of a study's rows is written."""

    # No foreign key: the triggers also fire while a study is being deleted.
    study_id = models.BigIntegerField()
    writer = models.IntegerField(help_text="PostgreSQL's process, so that no writer waits for another's row.")
    mark = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study_id", "writer"], name="one_mark_per_writer")]


class CachedFigures(models.Model):
    """Something computed from a study in one state. Deleting it loses nothing."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="cached_figures")
    state = models.CharField(max_length=64)
    name = models.CharField(max_length=64)
    claimed_at = models.DateTimeField()
    content = models.BinaryField(null=True, help_text="Null while a process is computing it.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "state", "name"], name="computed_once")]
