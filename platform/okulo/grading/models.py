"""Cases, and the readings that bring each to its final grade."""

import uuid
from collections.abc import Sequence
from dataclasses import fields
from datetime import timedelta
from typing import Self

from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from okulo.accounts.models import User
from okulo.campaigns.access import ROLES, Ability, campaigns_for, memberships_by_ability
from okulo.campaigns.models import Campaign, Membership, ReadingPolicy
from okulo.campaigns.protocols import protocol_of
from okulo.clinical.consensus import AwaitedRead as AwaitedRead  # noqa: PLC0414 - taken from here, with `Case`
from okulo.clinical.findings import EyeFinding, Lesion, Oedema, OtherFinding, Scan, Stage
from okulo.clinical.protocols import Decision, Protocol
from okulo.clinical.rules import decide
from okulo.clinical.schemes.scheme import Scheme
from okulo.screening.context import circumstances_of
from okulo.screening.models import Eye, Visit
from okulo.vault.sealed_columns import HasSealedColumns

READ_WITHIN = timedelta(days=21)
READ_URGENT_WITHIN = timedelta(days=1)
FINISH_WITHIN = timedelta(days=1)
FOR_DOCTORS = [each for each in AwaitedRead if each.needs_a_doctor]


class Priority(models.IntegerChoices):
    """How soon a case should be read."""

    URGENT = 0, _("Urgent")
    REFER = 1, _("Likely referable")
    UNCERTAIN = 2, _("Needs a look")
    ROUTINE = 3, _("Standard")


class Clearance(models.TextChoices):
    """What came of offering a routine case to the model."""

    CLEARED = "cleared"
    SPOT_CHECK = "spot_check"
    UNSUITABLE = "unsuitable"


class CaseQuerySet(models.QuerySet["Case"]):
    def visible_to(self, user: User) -> Self:
        """Keeps the cases of the campaigns in which a user reads."""
        return self.filter(campaign__in=campaigns_for(user, Ability.grade))

    def in_queue_order(self) -> Self:
        return self.order_by("sort_key", "visit_id")

    def ready(self) -> Self:
        """Keeps the unread cases whose pictures have all come and been analysed, or that have waited long enough."""
        return self.filter(unread=True, ready_at__lte=timezone.now())

    def arriving(self) -> Self:
        """Keeps the cases that are still being photographed or analysed."""
        return self.filter(unread=True, ready_at__gt=timezone.now())

    def offered_to(self, reader: User) -> Self:
        """Keeps the unread cases that a reader can move on.

        Nobody reads a case twice, or adjudicates one that they have read, while a colleague who hasn't could do it.
        """
        held = memberships_by_ability(reader)
        campaigns = [each.campaign_id for each in held[Ability.grade]]
        as_doctor = [each.campaign_id for each in held[Ability.adjudicate]]
        is_new_to_them = ~_is_read_by(reader)
        # The columns come before the subqueries, since databases try these conditions in order.
        first = Q(awaited_read=AwaitedRead.FIRST)
        further = Q(awaited_read=AwaitedRead.FURTHER) & (is_new_to_them | ~_has_fresh_reader(Ability.grade))
        for_a_doctor = Q(awaited_read__in=FOR_DOCTORS, campaign__in=as_doctor)
        for_a_doctor &= is_new_to_them | ~_has_fresh_reader(Ability.adjudicate)
        return self.filter(first | further | for_a_doctor, unread=True, campaign__in=campaigns)

    def blind_to(self, user: User) -> Self:
        """Keeps the unread cases that another has read, and that this user may yet read without knowing how."""
        reads_in = campaigns_for(user, Ability.grade)
        as_reader = Q(awaited_read=AwaitedRead.FURTHER, campaign__in=reads_in)
        # A grader may still be the third, once a doctor has been the second.
        as_reader |= Q(
            awaited_read=AwaitedRead.DOCTOR, campaign__in=reads_in.filter(reading_policy=ReadingPolicy.TRIPLE)
        )
        as_doctor = Q(awaited_read=AwaitedRead.DOCTOR, campaign__in=campaigns_for(user, Ability.adjudicate))
        return self.filter(as_reader | as_doctor, ~_is_read_by(user), unread=True)

    def overdue(self) -> Self:
        """Keeps the cases that have waited too long for their final grade."""
        now = timezone.now()
        is_late_for_urgent = Q(priority=Priority.URGENT, captured_at__lt=now - READ_URGENT_WITHIN)
        return self.filter(is_late_for_urgent | Q(captured_at__lt=now - READ_WITHIN), unread=True)

    def without_reader(self) -> Self:
        """Keeps the unread cases that nobody on their campaign's staff can move on."""
        staffed = {ability: _staff(ability).values("campaign") for ability in (Ability.grade, Ability.adjudicate)}
        no_reader = Q(campaign__in=Campaign.objects.exclude(id__in=staffed[Ability.grade]))
        no_doctor = Q(campaign__in=Campaign.objects.exclude(id__in=staffed[Ability.adjudicate]))
        return self.filter(no_doctor, no_reader | Q(awaited_read__in=FOR_DOCTORS), unread=True)

    def unfinished(self) -> Self:
        """Keeps the unread cases whose visit a phone began long ago, and never finished."""
        return self.filter(unread=True, visit__finished=False, captured_at__lt=timezone.now() - FINISH_WITHIN)


def _campaign_ids(user: User, ability: Ability) -> Sequence[uuid.UUID]:
    return list(campaigns_for(user, ability).values_list("id", flat=True))


def _staff(ability: Ability) -> models.QuerySet[Membership]:
    return Membership.objects.filter(role__in=ROLES[ability], user__is_active=True)


def _is_read_by(reader: User) -> Exists:
    # No reading has a later revision. Given an equality, PostgreSQL would first gather all that the reader ever read.
    return Exists(Reading.objects.filter(visit=OuterRef("visit"), revision__gte=OuterRef("revision"), reader=reader))


def _has_fresh_reader(ability: Ability) -> Exists:
    """Tests whether someone with this ability in a case's campaign has yet to read it."""
    reads = Reading.objects.filter(
        visit=OuterRef(OuterRef("visit")), revision=OuterRef(OuterRef("revision")), reader=OuterRef("user")
    )
    return Exists(_staff(ability).filter(~Exists(reads), campaign=OuterRef("campaign")))


class Case(models.Model):
    """Where the reading of a visit stands, and its place in the queue. Only `grading.workflow` writes one."""

    visit = models.OneToOneField(Visit, models.CASCADE, primary_key=True, related_name="case")
    # These two are copied from the visit, so that the queue needs no join.
    campaign = models.ForeignKey(Campaign, models.PROTECT, db_index=False, related_name="cases")
    captured_at = models.DateTimeField()
    # Rises whenever there is something new to see, so a grade can't be saved against an older view.
    revision = models.PositiveIntegerField(default=0)
    priority = models.PositiveSmallIntegerField(choices=Priority, default=Priority.UNCERTAIN)
    # What readers have found calls for at least this priority, whatever pictures come later.
    reader_priority = models.PositiveSmallIntegerField(choices=Priority, default=Priority.ROUTINE)
    doubtful = models.BooleanField(default=False)
    sort_key = models.DateTimeField()
    ready_at = models.DateTimeField()
    # True until the present revision has its final grade.
    unread = models.BooleanField(default=True)
    awaited_read = models.CharField(max_length=12, choices=AwaitedRead.choices, default=AwaitedRead.FIRST.value)
    clearance = models.CharField(max_length=10, choices=Clearance, default="")
    # The revisions whose reads were voided by moving a picture, each under a digest of the sides that it had.
    revisions_by_sides = models.JSONField(default=dict)

    objects = CaseQuerySet.as_manager()

    class Meta:
        indexes = tuple(
            models.Index(fields=columns, condition=Q(unread=True), name=f"cases_by_{name}")
            for name, columns in {
                "sort_key": ("sort_key", "visit"),
                "campaign": ("campaign", "sort_key", "visit"),
                "priority": ("priority", "sort_key", "visit"),
                "awaited_read": ("awaited_read", "sort_key", "visit"),
                "age": ("campaign", "captured_at"),
                "readiness": ("ready_at",),
            }.items()
        )

    def __str__(self) -> str:
        return str(self.visit_id)

    @property
    def has_been_read(self) -> bool:
        """Whether the visit, as it now is, has had any reading."""
        return not self.unread or self.awaited_read != AwaitedRead.FIRST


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
    """The part that a reading played in its case."""

    READ = "read", _("Reader")
    SECOND_LOOK = "second_look", _("Second look")
    ADJUDICATION = "adjudication", _("Adjudicator")
    CLEARANCE = "clearance", _("Cleared by the model")


class ReadingQuerySet(models.QuerySet["Reading"]):
    def recent_by(self, reader: User) -> Self:
        """Keeps a reader's own readings that no amendment has replaced, newest first. Slice it."""
        is_amended = Exists(Reading.objects.filter(amends=OuterRef("id")))
        own = self.filter(~is_amended, reader=reader, visit__campaign__in=_campaign_ids(reader, Ability.grade))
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


class TestSet(models.Model):
    """Cases with known grades, on which readers are tested."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="test_sets")
    name = models.CharField(max_length=120)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name


class KnownCase(models.Model):
    """One case of a test set."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    test_set = models.ForeignKey(TestSet, models.CASCADE, related_name="cases")
    final = models.ForeignKey(FinalGrade, models.CASCADE, related_name="known_cases")

    def __str__(self) -> str:
        return str(self.id)


class TestAnswer(Graded):
    """What a reader under test said of one eye."""

    case = models.ForeignKey(KnownCase, models.CASCADE, related_name="answers")
    reader = models.ForeignKey(User, models.PROTECT, related_name="test_answers")

    class Meta:
        constraints = (models.UniqueConstraint(fields=("case", "reader", "eye"), name="answered_once"),)

    def __str__(self) -> str:
        return f"{self.case_id} by {self.reader}"

    @property
    def scheme(self) -> Scheme:
        return self.case.final.reading.scheme
