from django.db import models

from okulo.accounts.models import User
from okulo.referrals.rules import Oedema, Stage
from okulo.screening.models import Eye, Visit


class Lease(models.Model):
    """Keeps other readers off a case. It lapses by itself, so an abandoned case comes back."""

    visit = models.OneToOneField(Visit, models.CASCADE, primary_key=True, related_name="lease")
    reader = models.ForeignKey(User, models.CASCADE, related_name="leases")
    until = models.DateTimeField()

    def __str__(self) -> str:
        return f"{self.reader} until {self.until}"


class Reading(models.Model):
    """Never changed. A visit that gains an image is read again."""

    visit = models.ForeignKey(Visit, models.PROTECT, related_name="readings")
    reader = models.ForeignKey(User, models.PROTECT, related_name="readings")
    revision = models.PositiveIntegerField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ("revision",)
        constraints = (models.UniqueConstraint(fields=("visit", "revision", "reader"), name="read_once"),)

    def __str__(self) -> str:
        return f"{self.visit_id} by {self.reader}"


class EyeGrade(models.Model):
    reading = models.ForeignKey(Reading, models.PROTECT, related_name="eyes")
    eye = models.CharField(max_length=7, choices=Eye)
    gradable = models.BooleanField()
    stage = models.PositiveSmallIntegerField(choices=Stage, null=True)
    oedema = models.CharField(max_length=10, choices=Oedema, default="")

    class Meta:
        ordering = ("id",)
        constraints = (
            models.UniqueConstraint(fields=("reading", "eye"), name="one_grade_an_eye"),
            models.CheckConstraint(
                condition=models.Q(gradable=False) | models.Q(stage__isnull=False) & ~models.Q(oedema=""),
                name="gradable_eye_is_graded",
            ),
        )

    def __str__(self) -> str:
        return f"{self.eye} {self.stage}"
