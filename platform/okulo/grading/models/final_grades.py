"""The reading that stands for each visit."""

from typing import Self

from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.utils.translation import gettext_lazy as _

from okulo.campaigns.models import Campaign
from okulo.clinical.findings import Stage
from okulo.grading.models.readings import EyeGrade, Reading
from okulo.screening.models import Visit


class Basis(models.TextChoices):
    """How a grade came to be final."""

    SINGLE = "single", _("One reader")
    AGREED = "agreed", _("Readers agreed")
    ADJUDICATED = "adjudicated", _("Adjudicated")
    MODEL = "model", _("Cleared by the model")


def has_ungradable_eye() -> Exists:
    """Tests a final grade by what its readers said. Its `gradable` is also false where the model judged nothing."""
    unclear = EyeGrade.objects.filter(Q(gradable=False) | Q(stage=None), photographed=True)
    return Exists(unclear.filter(reading=OuterRef("reading")))


class FinalGradeQuerySet(models.QuerySet["FinalGrade"]):
    def standing(self) -> Self:
        """Keeps the grade that stands for each visit. One that has gone back to a reader, as for a retake, has none."""
        return self.filter(latest=True, visit__case__unread=False)


class FinalGrade(models.Model):
    """The reading that stands for one revision of a visit, beside what the model had said."""

    campaign = models.ForeignKey(Campaign, models.PROTECT, db_index=False, related_name="final_grades")
    visit = models.ForeignKey(Visit, models.PROTECT, db_index=False, related_name="final_grades")
    revision = models.PositiveIntegerField()
    # False once a later revision has a final grade.
    latest = models.BooleanField(default=True)
    reading = models.OneToOneField(Reading, models.PROTECT, related_name="final")
    basis = models.CharField(max_length=12, choices=Basis)
    # For the person: the worse eye, by the readers and by the model. Null where there was no stage to give.
    stage = models.PositiveSmallIntegerField(choices=Stage.choices, null=True)
    gradable = models.BooleanField()
    referable = models.BooleanField()
    models_used = models.CharField(max_length=200)
    model_stage = models.PositiveSmallIntegerField(null=True)
    model_score = models.FloatField(null=True)
    model_routine = models.BooleanField()
    # These two let the visit be judged again at another threshold. Earlier versions of Okulo left the triage empty.
    refers_up_to = models.FloatField(default=0, db_default=0)
    triage_anyway = models.CharField(max_length=7, default="", db_default="")
    # Whether some reader came to the same answer, referable or not, without seeing the model's.
    independent = models.BooleanField()
    # How many routine visits this one stands for: more than one where it was a spot check.
    weight = models.PositiveSmallIntegerField(default=1)
    decided_at = models.DateTimeField()

    objects = FinalGradeQuerySet.as_manager()

    class Meta:
        indexes = (
            models.Index(fields=("campaign", "decided_at")),
            models.Index(
                fields=("campaign", "models_used", "decided_at"),
                condition=models.Q(referable=True),
                name="referable_record",
            ),
        )
        constraints = (models.UniqueConstraint(fields=("visit", "revision"), name="one_final_grade"),)

    def __str__(self) -> str:
        return str(self.reading_id)
