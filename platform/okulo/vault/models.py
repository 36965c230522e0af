from django.db import models


class SealingKey(models.Model):
    """Names a private key in the key folder, so that a host without it can tell that it is missing."""

    id = models.CharField(primary_key=True, max_length=16)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.id
