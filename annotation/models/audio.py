from django.db import models


class Audio(models.Model):
    """A file kept once, unchanged, under its SHA-256."""

    sha256 = models.CharField(max_length=64, primary_key=True)
    size = models.PositiveBigIntegerField()
    seconds = models.FloatField()
    sample_rate = models.PositiveIntegerField()
    silent = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.sha256
