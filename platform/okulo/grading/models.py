import uuid
from dataclasses import fields

from django.db import models
from django.utils.translation import gettext_lazy as _

from okulo.accounts.models import User
from okulo.campaigns.models import Campaign
from okulo.care.findings import EyeFinding, Lesion, Oedema, OtherFinding, Scan, Stage
from okulo.care.rules import Kind, Reason
from okulo.screening.models import Eye, Visit
from okulo.vault.sealed_columns import HasSealedColumns


class Lease(models.Model):
    """Keeps other readers off a case. It lapses by itself, so an abandoned case comes back."""

    visit = models.OneToOneField(Visit, models.CASCADE, primary_key=True, related_name="lease")
    reader = models.ForeignKey(User, models.CASCADE, related_name="leases")
    until = models.DateTimeField()
    # Names the page that holds it. After a reload, the old page mustn't give up the new one's lease.
    ticket = models.UUIDField(default=uuid.uuid4)

    def __str__(self) -> str:
        return f"{self.reader} until {self.until}"


class ClosedPage(models.Model):
    """A page that gave its cases back. A request that it sent earlier may still arrive, and must take none."""

    ticket = models.UUIDField(primary_key=True)
    closed_at = models.DateTimeField()

    def __str__(self) -> str:
        return str(self.ticket)


class ReadingType(models.TextChoices):
    READ = "read", _("Reader")
    ADJUDICATION = "adjudication", _("Adjudicator")
    CLEARANCE = "clearance", _("Cleared by the model")


class Reading(HasSealedColumns):
    """Its grades never change. An amendment is a new reading, and a visit that gains an image is read again."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    visit = models.ForeignKey(Visit, models.PROTECT, related_name="readings")
    reader = models.ForeignKey(User, models.PROTECT, null=True, related_name="readings")
    revision = models.PositiveIntegerField()
    part = models.CharField(max_length=12, choices=ReadingType)
    amends = models.OneToOneField("self", models.PROTECT, null=True, related_name="amendment")
    # Whether this reader could see the model's opinion.
    assisted = models.BooleanField()
    # The version of the campaign's protocol under which it was made, which names its grading scheme.
    protocol_version = models.PositiveIntegerField(default=1)
    # Whether the reader was an ophthalmologist at the time.
    by_doctor = models.BooleanField(default=True)
    seconds = models.PositiveIntegerField(null=True)
    # The note, the marks on the images and the reason for an amendment: free text, which may name someone.
    sealed_remarks = models.BinaryField(null=True)
    # What these grades alone would lead to.
    kind = models.CharField(max_length=10, choices=Kind)
    months = models.PositiveSmallIntegerField()
    reason = models.CharField(max_length=20, choices=Reason)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ("created_at",)
        indexes = (models.Index(fields=("reader", "created_at")),)
        constraints = (
            models.UniqueConstraint(
                fields=("visit", "revision", "reader"), condition=models.Q(amends=None), name="read_once"
            ),
        )

    def __str__(self) -> str:
        return f"{self.visit_id} by {self.reader}"

    def findings(self) -> dict[str, EyeFinding]:
        return {grade.eye: grade.finding() for grade in self.eyes.all()}


class Graded(models.Model):
    """The columns of an `EyeFinding`."""

    eye = models.CharField(max_length=7, choices=Eye)
    photographed = models.BooleanField(default=True)
    gradable = models.BooleanField()
    stage = models.PositiveSmallIntegerField(choices=Stage, null=True)
    oedema = models.CharField(max_length=10, choices=Oedema, default="")
    scan = models.CharField(max_length=12, choices=Scan, default="")
    laser = models.BooleanField(default=False)
    others = models.JSONField(default=list)
    lesions = models.JSONField(default=list)

    class Meta:
        abstract = True

    def finding(self) -> EyeFinding:
        return EyeFinding(**{field.name: getattr(self, field.name) for field in fields(EyeFinding)})

    @property
    def other_labels(self) -> list[str]:
        return [str(OtherFinding(name).label) for name in self.others]

    @property
    def lesion_labels(self) -> list[str]:
        return [str(Lesion(name).label) for name in self.lesions]


class EyeGrade(Graded):
    reading = models.ForeignKey(Reading, models.PROTECT, related_name="eyes")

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


class Basis(models.TextChoices):
    SINGLE = "single", _("One reader")
    AGREED = "agreed", _("Readers agreed")
    ADJUDICATED = "adjudicated", _("Adjudicated")
    MODEL = "model", _("Cleared by the model")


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
    stage = models.PositiveSmallIntegerField(choices=Stage, null=True)
    gradable = models.BooleanField()
    referable = models.BooleanField()
    models_used = models.CharField(max_length=200)
    model_stage = models.PositiveSmallIntegerField(null=True)
    model_score = models.FloatField(null=True)
    model_routine = models.BooleanField()
    # Whether some reader graded without seeing the model's opinion.
    independent = models.BooleanField()
    # How many routine visits this one stands for: more than one where it was a spot check.
    weight = models.PositiveSmallIntegerField(default=1)
    decided_at = models.DateTimeField()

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


class TestSet(models.Model):
    """Cases with known grades, on which readers are tested."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="test_sets")
    name = models.CharField(max_length=120)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name


class KnownCase(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    test_set = models.ForeignKey(TestSet, models.CASCADE, related_name="cases")
    final = models.ForeignKey(FinalGrade, models.CASCADE, related_name="known_cases")

    def __str__(self) -> str:
        return str(self.id)


class TestAnswer(Graded):
    case = models.ForeignKey(KnownCase, models.CASCADE, related_name="answers")
    reader = models.ForeignKey(User, models.PROTECT, related_name="test_answers")

    class Meta:
        constraints = (models.UniqueConstraint(fields=("case", "reader", "eye"), name="answered_once"),)

    def __str__(self) -> str:
        return f"{self.case_id} by {self.reader}"
