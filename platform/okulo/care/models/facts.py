"""The facts of each person's care, with what a hospital found in each eye."""

import uuid
from dataclasses import asdict
from typing import Self

from django.db import models
from django.utils import timezone

from okulo.accounts.models import User
from okulo.campaigns.models import Facility
from okulo.campaigns.protocols import protocol_of
from okulo.clinical.examinations import ExaminedEye, Treatment
from okulo.clinical.record import Happening
from okulo.clinical.schemes import reason_choices
from okulo.clinical.schemes.scheme import Scheme
from okulo.clinical.steps import Kind
from okulo.grading.models import Graded
from okulo.people.models import Person
from okulo.vault.sealed_columns import HasSealedColumns


class Fact(HasSealedColumns):
    """Something that happened in a person's care. It never changes: a mistake is retracted, and both stay on record."""

    sealed_as = "step"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    person = models.ForeignKey(Person, models.PROTECT, related_name="facts")
    what = models.CharField(max_length=20, choices=Happening.choices)
    # When it happened, which may be long before it was recorded.
    at = models.DateTimeField()
    recorded_at = models.DateTimeField(default=timezone.now)
    by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    by_doctor = models.BooleanField(default=False)
    # As `clinical.record.Event` describes them.
    day = models.DateField(null=True)
    chosen_kind = models.CharField(max_length=16, choices=Kind.choices, default="")
    chosen_reason = models.CharField(max_length=30, choices=reason_choices, default="")
    facility = models.ForeignKey(Facility, models.PROTECT, null=True, related_name="+")
    owner = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    acuities = models.JSONField(default=dict)
    # What Okulo 0.1 wrote beside the fact, in words.
    detail = models.CharField(max_length=300, default="")
    # The note and the reason for a retraction are sealed, since people write names and numbers in them.
    sealed_note = models.BinaryField(null=True)
    retracted_at = models.DateTimeField(null=True)
    retracted_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    sealed_retraction = models.BinaryField(null=True)

    class Meta:
        ordering = ("at",)

    def __str__(self) -> str:
        return self.what

    @property
    def note(self) -> str:
        return self.unseal("note").decode()

    @property
    def retraction(self) -> str:
        return self.unseal("retraction").decode()


class HospitalEye(Graded):
    """What a hospital's report says of one eye. The report is a fact: treated, monitored or discharged, on its day."""

    fact = models.ForeignKey(Fact, models.PROTECT, related_name="eyes")
    acuity = models.CharField(max_length=4, default="")
    treatments = models.JSONField(default=list)
    # Names the grading scheme in whose words it was given.
    protocol_version = models.PositiveIntegerField()

    class Meta:
        ordering = ("-eye",)
        constraints = (models.UniqueConstraint(fields=("fact", "eye"), name="one_hospital_grade_an_eye"),)

    def __str__(self) -> str:
        return f"{self.eye} {self.stage}"

    @classmethod
    def of(cls, fact: Fact, side: str, eye: ExaminedEye, protocol_version: int) -> Self:
        """Makes the row, unsaved."""
        columns = asdict(eye.finding) | {"acuity": eye.acuity, "treatments": eye.treatments}
        return cls(fact=fact, eye=side, protocol_version=protocol_version, **columns)

    def examined(self) -> ExaminedEye:
        return ExaminedEye(self.finding(), self.acuity, self.treatments)

    @property
    def scheme(self) -> Scheme:
        return protocol_of(self.fact.person.campaign_id, self.protocol_version).scheme

    @property
    def treatment_labels(self) -> list[str]:
        return [Treatment(name).label for name in self.treatments]
