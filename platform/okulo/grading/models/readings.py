"""What each reader said of a visit, eye by eye."""

import uuid
from dataclasses import fields
from typing import Self

from django.db import models
from django.db.models import Exists, OuterRef
from django.utils.translation import gettext_lazy as _

from okulo.accounts.models import User
from okulo.campaigns.access import Ability, campaign_ids
from okulo.campaigns.protocols import protocol_of
from okulo.clinical.findings import EyeFinding, Lesion, Oedema, OtherFinding, Scan, Stage
from okulo.clinical.protocols import Decision, Protocol
from okulo.clinical.rules import decide
from okulo.clinical.schemes.scheme import Scheme
from okulo.screening.context import circumstances_of
from okulo.screening.models import Eye, Visit
from okulo.vault.sealed_columns import HasSealedColumns


class ReadingType(models.TextChoices):
    """The part that a reading played in its case."""

    READ = "read", _("Reader")
    SECOND_LOOK = "second_look", _("Second look")
    ADJUDICATION = "adjudication", _("Adjudicator")
    CLEARANCE = "clearance", _("Cleared by the model")


class ReadingQuerySet(models.QuerySet["Reading"]):
    def recent_by(self, reader: User) -> Self:
        """Keeps a reader's own readings that no amendment has replaced, newest first. Slice it."""
        is_amended = Exists(Reading.objects.filter(amends=OuterRef("id")))
        own = self.filter(~is_amended, reader=reader, visit__campaign__in=campaign_ids(reader, Ability.grade))
        return own.select_related("visit__case", "final").prefetch_related("eyes").order_by("-created_at")


class Reading(HasSealedColumns):
    """One reader's grades of a visit. They never change: an amendment is a new reading."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    visit = models.ForeignKey(Visit, models.PROTECT, related_name="readings")
    reader = models.ForeignKey(User, models.PROTECT, null=True, related_name="readings")
    revision = models.PositiveIntegerField()
    type = models.CharField(max_length=12, choices=ReadingType)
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
    created_at = models.DateTimeField(auto_now_add=True)

    objects = ReadingQuerySet.as_manager()

    class Meta:
        ordering = ("created_at",)
        indexes = (
            models.Index(fields=("reader", "created_at")),
            # Without it, SQLite asks whether a reader has read a case by going through all that they ever read.
            models.Index(fields=("visit", "reader", "revision"), name="readings_by_visit_and_reader"),
        )
        constraints = (
            models.UniqueConstraint(
                fields=("visit", "revision", "reader"), condition=models.Q(amends=None), name="read_once"
            ),
        )

    def __str__(self) -> str:
        return f"{self.visit_id} by {self.reader}"

    def findings(self) -> dict[str, EyeFinding]:
        return {grade.eye: grade.finding() for grade in self.eyes.all()}

    @property
    def protocol(self) -> Protocol:
        return protocol_of(self.visit.campaign_id, self.protocol_version)

    @property
    def scheme(self) -> Scheme:
        return self.protocol.scheme

    @property
    def is_referable(self) -> bool:
        return any(grade.is_referable for grade in self.eyes.all())

    @property
    def decision(self) -> Decision:
        """What these grades alone would lead to, leaving out the rest of the person's record."""
        return decide(self.findings(), circumstances_of(self.visit), self.protocol)


class Graded(models.Model):
    """The columns of an `EyeFinding`."""

    eye = models.CharField(max_length=7, choices=Eye)
    photographed = models.BooleanField(default=True)
    gradable = models.BooleanField()
    stage = models.PositiveSmallIntegerField(choices=Stage.choices, null=True)
    oedema = models.CharField(max_length=10, choices=Oedema.choices, default="")
    scan = models.CharField(max_length=12, choices=Scan.choices, default="")
    laser = models.BooleanField(default=False)
    others = models.JSONField(default=list)
    lesions = models.JSONField(default=list)

    class Meta:
        abstract = True

    def finding(self) -> EyeFinding:
        return EyeFinding(**{field.name: getattr(self, field.name) for field in fields(EyeFinding)})

    @property
    def scheme(self) -> Scheme:
        """The scheme in whose words this grade is shown."""
        raise NotImplementedError

    @property
    def is_referable(self) -> bool:
        return self.scheme.is_referable(self.finding())

    @property
    def stage_label(self) -> str:
        return "" if self.stage is None else self.scheme.retinopathy_level(self.stage).label

    @property
    def oedema_label(self) -> str:
        return self.scheme.macula_level(self.oedema).label if self.oedema else ""

    @property
    def other_labels(self) -> list[str]:
        return [OtherFinding(name).label for name in self.others]

    @property
    def lesion_labels(self) -> list[str]:
        return [Lesion(name).label for name in self.lesions]


class EyeGrade(Graded):
    """What one reading says of one eye."""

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

    @property
    def scheme(self) -> Scheme:
        return self.reading.scheme
