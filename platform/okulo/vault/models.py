"""Stores the installation's own state: its keys, the files that it must delete, and its clock."""

from datetime import timedelta

from django.db import models
from django.utils import timezone


class SearchUse(models.TextChoices):
    """Whether people's search digests are under a key."""

    MOVING = "moving"
    IN_USE = "in_use"


class SealingKey(models.Model):
    """Names a private key in the key folder, so that a host without it can tell that it is missing."""

    id = models.CharField(primary_key=True, max_length=16)
    created_at = models.DateTimeField(auto_now_add=True)
    # The key with the highest number is current, whatever the clock said when it was made.
    number = models.PositiveIntegerField(default=0)
    # The SHA-256 of the installation's digest key.
    digest_fingerprint = models.CharField(max_length=64, default="")
    search_use = models.CharField(max_length=6, choices=SearchUse, default="", db_default="")

    def __str__(self) -> str:
        return self.id


class RotationRequest(models.Model):
    """Asks, from the dashboard, for all keys to be replaced. The row stays until that has been done."""

    asked_at = models.DateTimeField(default=timezone.now)
    # Whether the new key is in use, so that only resealing is left.
    has_begun = models.BooleanField(default=False)

    def __str__(self) -> str:
        return str(self.asked_at)


class PendingDeletion(models.Model):
    """Names a stored file that nothing refers to. The row outlives a crash, so the file is always deleted."""

    name = models.CharField(max_length=120)
    due_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.name


class ClockState(models.Model):
    """Remembers the server's clock in one row, so that a jump is noticed even across a restart."""

    seen_at = models.DateTimeField()
    # The number of the newest audit event at that moment.
    last_event = models.PositiveBigIntegerField()
    # The sum of the jumps that have been neither undone nor confirmed.
    offset = models.DurationField(default=timedelta)
    # The latest jump, for the status page.
    jumped_from = models.DateTimeField(null=True)
    jumped_to = models.DateTimeField(null=True)
    # While there is an offset: the earliest time shown since it began, and the last audit event before it.
    earliest_shown = models.DateTimeField(null=True)
    last_trusted_event = models.PositiveBigIntegerField(default=0)
    # When the clock last came back by itself.
    returned_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return str(self.seen_at)


class ClockCorrection(models.Model):
    """Marks a stretch of time that a wrong clock showed. The row stays until the dates stored in it have been moved."""

    starts_at = models.DateTimeField()
    ends_at = models.DateTimeField()
    shift = models.DurationField()
    # Audit events up to this number were written before the clock went wrong.
    last_trusted_event = models.PositiveBigIntegerField(default=0)

    def __str__(self) -> str:
        return str(self.shift)
