"""Cases, their order in the queue, and who holds each one."""

import uuid
from datetime import timedelta
from typing import Self

from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from okulo.accounts.models import User
from okulo.campaigns.access import ROLES, Ability, campaigns_for, memberships_by_ability
from okulo.campaigns.models import Campaign, Membership, ReadingPolicy
from okulo.clinical.consensus import AwaitedRead
from okulo.grading.models.readings import Reading
from okulo.screening.models import Visit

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
