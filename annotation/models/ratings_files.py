from django.conf import settings
from django.db import models
from django.urls import reverse


class RatingsFile(models.Model):
    """Ratings from elsewhere, as uploaded. Only their owner can see them."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="ratings_files")
    name = models.CharField(max_length=255)
    content = models.BinaryField(help_text="Compressed with zlib. Kept here so that it goes with its owner.")
    options = models.JSONField(default=dict)
    ratings = models.PositiveIntegerField()
    simulated = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("outside_report", args=[self.pk])
