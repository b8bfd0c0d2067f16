from django.db import models

from annotation.models.studies import Study


class ChangeMark(models.Model):
    """A number that the database's triggers draw afresh whenever one of a study's rows is written."""

    # No foreign key: the triggers also fire while a study is being deleted.
    study_id = models.BigIntegerField()
    writer = models.IntegerField(help_text="PostgreSQL's process, so that no writer waits for another's row.")
    mark = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study_id", "writer"], name="one_mark_per_writer")]

    def __str__(self) -> str:
        return str(self.mark)


class CachedFigures(models.Model):
    """Something computed from a study in one state. Deleting it loses nothing."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="cached_figures")
    state = models.CharField(max_length=64)
    name = models.CharField(max_length=64)
    claimed_at = models.DateTimeField()
    content = models.BinaryField(null=True, help_text="Null while a process is computing it.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "state", "name"], name="computed_once")]

    def __str__(self) -> str:
        return self.name
