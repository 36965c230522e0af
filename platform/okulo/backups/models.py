"""Stores where and when backups are made, how each went, and which recovery sheets there have been."""

import uuid
from typing import Self

from django.db import models
from django.utils.translation import gettext_lazy as _

from okulo.backups.places import Place, described, place_from
from okulo.vault.sealed_columns import HasSealedColumns


class Every(models.IntegerChoices):
    """The hours between backups."""

    HOUR = 1, _("Every hour")
    FOUR_HOURS = 4, _("Every four hours")
    DAY = 24, _("Once a day")
    NEVER = 0, _("Only when someone presses the button")


class AtAPlace(HasSealedColumns):
    """Work on the backups at one place, and why it last failed."""

    sealed_place = models.BinaryField(null=True)
    tried_at = models.DateTimeField(null=True)
    # A sentence in English, and what the system said.
    failure = models.TextField(default="")
    failure_detail = models.TextField(default="")

    class Meta:
        abstract = True

    @property
    def place(self) -> Place:
        return place_from(self.unseal_json("place"))

    def set_place(self, place: Place) -> None:
        self.seal_json("place", described(place))


class Plan(AtAPlace):
    """Says, in one row, where backups go and how often."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    hours = models.PositiveSmallIntegerField(choices=Every, default=Every.FOUR_HOURS)
    is_asked_for = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.get_hours_display()


class BackupQuerySet(models.QuerySet["Backup"]):
    def good(self) -> Self:
        return self.filter(tested_at__isnull=False, failure="")


class Backup(AtAPlace):
    """One incremental backup. Its time and failure are those of its test."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    # Its order among all that this installation has made, and its number at its own place.
    serial = models.PositiveIntegerField(unique=True)
    number = models.PositiveIntegerField()
    sheet = models.CharField(max_length=8)
    made_at = models.DateTimeField()
    added_bytes = models.PositiveBigIntegerField()
    # How many things were already missing or damaged in the installation.
    problems = models.PositiveIntegerField(default=0)
    tested_at = models.DateTimeField(null=True)

    objects = BackupQuerySet.as_manager()

    class Meta:
        ordering = ("-serial",)

    def __str__(self) -> str:
        return str(self.made_at)


class RecoverySheet(models.Model):
    """Names a recovery key that this installation has had."""

    number = models.CharField(primary_key=True, max_length=8)
    # When someone showed that they had it on paper, and when another took its place.
    kept_at = models.DateTimeField(null=True)
    replaced_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.number
