import uuid

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from okulo.accounts.models import User
from okulo.campaigns.models import Campaign, Facility, ReferralTable
from okulo.care.rules import REFERRALS, Kind, Reason
from okulo.care.states import Outcome, Status
from okulo.screening.models import Visit
from okulo.vault.sealed_columns import HasSealedColumns

OPEN = models.Q(outcome="")


class FollowUp(models.Model):
    """A referral, retake or recall. It stays on the list until it has an outcome."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="follow_ups")
    visit = models.ForeignKey(Visit, models.PROTECT, related_name="follow_ups")
    revision = models.PositiveIntegerField()
    kind = models.CharField(max_length=10, choices=Kind)
    reason = models.CharField(max_length=20, choices=Reason)
    table = models.CharField(max_length=20, choices=ReferralTable)
    due_on = models.DateField()
    facility = models.ForeignKey(Facility, models.PROTECT, null=True)
    owner = models.ForeignKey(User, models.PROTECT)
    status = models.CharField(max_length=10, choices=Status, default=Status.CREATED)
    appointment_on = models.DateField(null=True)
    reminded = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)
    outcome = models.CharField(max_length=20, choices=Outcome, default="")
    closed_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ("created_at",)
        indexes = (
            models.Index(fields=("kind", "due_on", "id"), condition=OPEN, name="open_follow_ups"),
            models.Index(fields=("due_on", "id"), condition=OPEN & models.Q(kind__in=REFERRALS), name="open_referrals"),
            models.Index(
                fields=("status", "due_on", "id"),
                condition=OPEN & models.Q(kind__in=REFERRALS),
                name="referrals_by_status",
            ),
            models.Index(fields=("due_on",), condition=OPEN & models.Q(reminded=False), name="unreminded"),
            models.Index(fields=("closed_at", "id"), name="closed_follow_ups"),
        )
        constraints = (
            models.UniqueConstraint(fields=("visit",), condition=OPEN, name="one_open_follow_up"),
            models.CheckConstraint(
                condition=OPEN & models.Q(closed_at=None) | ~OPEN & ~models.Q(closed_at=None),
                name="closed_only_with_an_outcome",
            ),
        )

    def __str__(self) -> str:
        return f"{self.get_kind_display()}, due {self.due_on}"

    @property
    def is_referral(self) -> bool:
        return self.kind in REFERRALS

    @property
    def overdue(self) -> bool:
        return not self.outcome and self.status != Status.ATTENDED and self.due_on < timezone.localdate()


class Remark(models.TextChoices):
    """Entries in a history that move nothing on."""

    NOTE = "note", _("Note")
    ASSIGNED = "assigned", _("Facility or owner changed")
    REGRADED = "regraded", _("Changed by a later reading")


class Step(HasSealedColumns):
    """One entry in a follow-up's history. Its note is sealed, since people write names and numbers in notes."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    follow_up = models.ForeignKey(FollowUp, models.PROTECT, related_name="steps")
    by = models.ForeignKey(User, models.PROTECT, null=True)
    what = models.CharField(max_length=20, choices=[*Status.choices, *Outcome.choices, *Remark.choices])
    detail = models.CharField(max_length=300, default="")
    sealed_note = models.BinaryField(null=True)
    at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ("at",)

    def __str__(self) -> str:
        return self.what


class Topic(models.TextChoices):
    RESULT = "result", _("Result ready")
    APPOINTMENT = "appointment", _("Appointment")
    MISSED = "missed", _("Missed appointment")
    REMINDER = "reminder", _("Screening due")
    REFERRAL = "referral", _("Referral, to the facility")


class Channel(models.TextChoices):
    SMS = "sms", _("SMS")
    EMAIL = "email", _("Email")


class Delivery(models.TextChoices):
    WAITING = "waiting", _("Waiting")
    SENT = "sent", _("Sent")
    FAILED = "failed", _("Failed")
    NO_ADDRESS = "no_address", _("No address")
    OUTDATED = "outdated", _("No longer needed")


class Notice(models.Model):
    """Holds neither address nor text. Both are made when it is sent."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    follow_up = models.ForeignKey(FollowUp, models.PROTECT, related_name="notices")
    topic = models.CharField(max_length=12, choices=Topic)
    channel = models.CharField(max_length=5, choices=Channel)
    delivery = models.CharField(max_length=10, choices=Delivery, default=Delivery.WAITING)
    attempts = models.PositiveSmallIntegerField(default=0)
    due_at = models.DateTimeField()

    class Meta:
        indexes = (models.Index(fields=("delivery", "due_at")),)

    def __str__(self) -> str:
        return f"{self.topic} by {self.channel}"
