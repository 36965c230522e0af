"""The texts, emails and letters that tell patients and hospitals of a step."""

import uuid
from typing import Self

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from okulo.accounts.models import User
from okulo.campaigns.access import Ability, campaigns_for
from okulo.campaigns.models import Facility
from okulo.people.models import Person
from okulo.screening.models import Booking, Visit
from okulo.vault.sealed_columns import HasSealedColumns


class Topic(models.TextChoices):
    RESULT = "result", _("Result ready")
    RESULT_CHANGED = "result_changed", _("Result changed")
    APPOINTMENT = "appointment", _("Appointment")
    CANCELLED = "cancelled", _("Appointment cancelled")
    MISSED = "missed", _("Missed appointment")
    REMINDER = "reminder", _("Screening due")
    INVITATION = "invitation", _("Invitation to a first screening")
    BOOKING = "booking", _("Invitation to a screening day")
    BOOKING_CANCELLED = "day_cancelled", _("Screening cancelled")
    COMING_UP = "coming_up", _("Reminder of an appointment")
    NEXT_DUE = "next_due", _("Date of the next screening")
    HOSPITAL_CARE = "hospital_care", _("Under hospital care")
    TO_DOCTOR = "to_doctor", _("Letter to the diabetes doctor")
    SLIP = "slip", _("Slip")
    REFERRAL = "referral", _("Referral, to the facility")
    REFERRAL_CHANGED = "referral_changed", _("Changed referral, to the facility")
    WITHDRAWAL = "withdrawal", _("Withdrawn referral, to the facility")


INVITATIONS = (Topic.INVITATION, Topic.BOOKING, Topic.REMINDER)
RESULTS = (Topic.RESULT, Topic.RESULT_CHANGED)


class Channel(models.TextChoices):
    SMS = "sms", _("SMS")
    EMAIL = "email", _("Email")
    LETTER = "print", _("Letter")
    # No gateway could carry it, so someone must ring or write.
    BY_HAND = "hand", _("By hand")


class Delivery(models.TextChoices):
    WAITING = "waiting", _("Waiting")
    SENT = "sent", _("Sent")
    FAILED = "failed", _("Failed")
    NO_ADDRESS = "no_address", _("No address")
    NO_CONSENT = "no_consent", _("They asked for no messages")
    # A letter that was printed, and then never posted or handed over.
    NOT_POSTED = "not_posted", _("Not sent")
    OUTDATED = "outdated", _("No longer needed")
    DISMISSED = "dismissed", _("Dismissed")


UNREACHABLE = (Delivery.NO_ADDRESS, Delivery.NO_CONSENT)


class Addressee(models.TextChoices):
    PATIENT = "patient", _("Patient letter")
    SLIP = "slip", _("Slip")
    HOSPITAL = "hospital", _("Hospital letter")
    DOCTOR = "doctor", _("Letter to the diabetes doctor")


class PrintingQuerySet(models.QuerySet["Printing"]):
    def visible_to(self, user: User) -> Self:
        theirs = Notice.objects.filter(person__campaign__in=campaigns_for(user, Ability.follow_up))
        return self.filter(models.Exists(theirs.filter(printing=models.OuterRef("id"))))


class Printing(models.Model):
    """The letters that were made together, for one person or for a list."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    by = models.ForeignKey(User, models.PROTECT, related_name="+")
    at = models.DateTimeField(default=timezone.now, db_index=True)
    to = models.CharField(max_length=8, choices=Addressee)

    objects = PrintingQuerySet.as_manager()

    def __str__(self) -> str:
        return f"{self.to} letters at {self.at}"


class NoticeQuerySet(models.QuerySet["Notice"]):
    def sent(self) -> Self:
        """Keeps the texts and emails that a gateway took, and the letters that were printed. Each has `sent_at`."""
        return self.filter(delivery=Delivery.SENT)

    def invitations(self) -> Self:
        """Keeps the invitations that really went out: to a first screening, to a screening day, or to a recall."""
        return self.sent().filter(topic__in=INVITATIONS)

    def results(self) -> Self:
        """Keeps the results that really went out to patients. `visit` is the one whose result it was."""
        return self.sent().filter(topic__in=RESULTS)

    def undelivered(self) -> Self:
        """Keeps the notices that someone must deal with: no channel has carried their message, and none is about to."""
        is_stuck = Q(delivery__in=UNREACHABLE) | Q(delivery=Delivery.WAITING, attempts__gt=0)
        is_in_hand = Q(delivery=Delivery.SENT) | Q(delivery=Delivery.WAITING, attempts=0)
        by_another_channel = Notice.objects.filter(is_in_hand, message=models.OuterRef("message"))
        failed = self.filter(delivery__in=(Delivery.FAILED, *UNREACHABLE, Delivery.WAITING))
        return failed.filter(
            Q(delivery=Delivery.FAILED) | Q(is_stuck, must_arrive=True), ~models.Exists(by_another_channel)
        )


class Notice(HasSealedColumns):
    """One message by one channel. A text's or an email's address and words are made when it is sent, and not kept."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    # Shared by the notices that carry one message by several channels.
    message = models.UUIDField(default=uuid.uuid4, db_index=True)
    person = models.ForeignKey(Person, models.PROTECT, related_name="notices")
    # The recipient, where that is not the patient.
    facility = models.ForeignKey(Facility, models.PROTECT, null=True, related_name="+")
    topic = models.CharField(max_length=16, choices=Topic)
    channel = models.CharField(max_length=5, choices=Channel)
    # Urgent news, or a change to what the recipient was told. It is listed as soon as it fails.
    must_arrive = models.BooleanField(default=False)
    delivery = models.CharField(max_length=10, choices=Delivery, default=Delivery.WAITING)
    attempts = models.PositiveSmallIntegerField(default=0)
    due_at = models.DateTimeField()
    # Whether `due_at` was put off until the morning.
    waits_for_day = models.BooleanField(default=False)
    sent_at = models.DateTimeField(null=True)
    # Null for one that Okulo sent by itself.
    by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    # The visit behind the step that it told of, and the place on a screening day, if it told of one.
    visit = models.ForeignKey(Visit, models.SET_NULL, null=True, related_name="notices")
    booking = models.ForeignKey(Booking, models.SET_NULL, null=True, related_name="notices")
    # False once the step, the appointment or the booking has changed since.
    is_current = models.BooleanField(default=True)
    # A letter is kept as it was printed, without its pictures.
    printing = models.ForeignKey(Printing, models.PROTECT, null=True, related_name="letters")
    sealed_letter = models.BinaryField(null=True)

    objects = NoticeQuerySet.as_manager()

    class Meta:
        indexes = (models.Index(fields=("delivery", "due_at")), models.Index(fields=("must_arrive", "delivery")))

    def __str__(self) -> str:
        return f"{self.topic} by {self.channel}"

    @property
    def delivery_in_words(self) -> str:
        if self.delivery == Delivery.WAITING and self.waits_for_day and self.due_at > timezone.now():
            return str(_("Waiting for daytime"))
        if self.delivery == Delivery.SENT and self.channel == Channel.LETTER:
            return str(_("Printed") if self.is_current else _("Printed, and now out of date"))
        if self.delivery == Delivery.DISMISSED:
            return str(_("Told another way"))
        if self.delivery != Delivery.NO_ADDRESS:
            return self.get_delivery_display()
        missing = {Channel.BY_HAND: _("Messages are not set up"), Channel.EMAIL: _("No email address")}
        return str(missing.get(Channel(self.channel), _("No phone number")))
