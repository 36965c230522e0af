"""The reminders that Okulo sends by itself: of a recall that is nearly due, and of an appointment that is near."""

from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone

from okulo.campaigns import server_clock
from okulo.campaigns.models import Campaign
from okulo.care import gateways, telling
from okulo.care.models import NextStep, Notice, Topic
from okulo.care.queueing import Message, queue_all
from okulo.clinical.person_status import PersonStatus
from okulo.clinical.progress import Status
from okulo.clinical.steps import REFERRALS, Kind
from okulo.people.identity import lock_person
from okulo.screening.models import Booking

BEFORE_A_RECALL = timedelta(days=30)
BEFORE_AN_APPOINTMENT = timedelta(days=2)
# Nobody is reminded of an appointment that they were told of this lately.
LATELY = timedelta(days=3)
BATCH = 100
AT_A_HOSPITAL = (*REFERRALS, Kind.HOSPITAL_CARE)


def queue_recall_reminders() -> None:
    soon = timezone.localdate() + BEFORE_A_RECALL
    due = NextStep.objects.filter(kind=Kind.RECALL, reminded=False, due_on__lte=soon, carried_over=False)
    for step in due.filter(campaign__in=_campaigns_that_send())[:BATCH]:
        with transaction.atomic():
            person = lock_person(step.person_id)
            is_unwanted = step.status == Status.SET_ASIDE or person.status == PersonStatus.DECLINED
            if due.filter(person=step.person_id).update(reminded=True) and not is_unwanted:
                telling.queue(step, Topic.REMINDER)


def queue_appointment_reminders() -> None:
    """Reminds those who are expected, at a hospital or on a screening day, tomorrow or the day after."""
    campaigns = _campaigns_that_send()
    today = timezone.localdate()
    near = (today + timedelta(days=1), today + BEFORE_AN_APPOINTMENT)
    told = Notice.objects.filter(
        person=OuterRef("person"),
        topic__in=(Topic.APPOINTMENT, Topic.BOOKING, Topic.COMING_UP),
        due_at__gte=timezone.now() - LATELY,
    )
    referred = NextStep.objects.filter(kind__in=AT_A_HOSPITAL, campaign__in=campaigns, status=Status.BOOKED)
    for step in list(referred.filter(~Exists(told.filter(booking=None)), appointment_on__range=near)):
        _remind(step.person_id, None)
    booked = Booking.objects.to_come().filter(day__campaign__in=campaigns, day__date__range=near)
    for booking in list(booked.filter(~Exists(told.filter(booking=OuterRef("id"))))):
        _remind(booking.person_id, booking)


@transaction.atomic
def _remind(person_id: UUID, booking: Booking | None) -> None:
    step = lock_person(person_id).next_step
    if step.may_be_sent_messages:
        queue_all([Message(step, Topic.COMING_UP, booking=booking)])


def _campaigns_that_send() -> list[UUID]:
    """Gives none while the server's clock is in doubt."""
    sending = [each for each in Campaign.objects.values_list("id", flat=True) if gateways.channels(each)]
    return sending if sending and server_clock.is_trusted() else []
