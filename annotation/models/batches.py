from django.db import models
from django.urls import reverse

from annotation.models.jobs import Job
from annotation.models.studies import Study
from annotation.models.tokens import new_token
from autometrics.options import BatchOptions


class Batch(models.Model):
    """A folder, zip or benchmark run on its way into a study, and afterwards the record of what it added."""

    class Status(models.TextChoices):
        UPLOADING = "uploading", "Upload unfinished"
        CHECKING = "checking"
        READY = "ready", "Ready to import"
        REFUSED = "refused"
        IMPORTING = "importing"
        IMPORTED = "imported"

    study = models.ForeignKey(Study, models.CASCADE, related_name="batches")
    name = models.CharField(max_length=255)
    status = models.CharField(max_length=10, choices=Status, default=Status.UPLOADING)
    is_folder = models.BooleanField(default=False)
    storage_key = models.CharField(max_length=64, default=new_token)
    parts = models.PositiveIntegerField(default=0)
    options = models.JSONField(default=dict, blank=True)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, blank=True, related_name="+")
    files_done = models.PositiveIntegerField(default=0)
    files_total = models.PositiveIntegerField(default=0)
    summary = models.JSONField(default=dict, blank=True)
    problems = models.JSONField(default=list, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("batch", args=[self.study.slug, self.pk])

    @property
    def is_run(self) -> bool:
        return "suite" in self.options

    @property
    def chosen(self) -> BatchOptions:
        """Only those that pages offer, because a row can come from someone's archive."""
        offered = BatchOptions().on_pages()
        return BatchOptions(**{name: self.options.get(name, default) for name, default in offered.items()})

    @property
    def can_be_undone(self) -> bool:
        added = any(map(self.summary.get, ["new_items", "new_outputs", "new_checkpoints"]))
        return self.status == self.Status.IMPORTED and added

    @property
    def is_stuck(self) -> bool:
        """Its job ran out of attempts."""
        return self._awaits_job and (self.job is None or self.job.status == Job.Status.FAILED)

    @property
    def is_busy(self) -> bool:
        return self._awaits_job and not self.is_stuck

    @property
    def _awaits_job(self) -> bool:
        return self.status in {self.Status.CHECKING, self.Status.IMPORTING}
