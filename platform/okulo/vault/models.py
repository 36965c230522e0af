from django.db import models
from django.utils import timezone


class SealingKey(models.Model):
    """Names a private key in the key folder, so that a host without it can tell that it is missing."""

    id = models.CharField(primary_key=True, max_length=16)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.id


class DoomedFile(models.Model):
    """A stored file that nothing refers to. The row outlives a crash, so the file is always deleted."""

    name = models.CharField(max_length=120)
    due_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.name
