"""Who must hear of a change in a next step. A patient or a hospital that was told something is told when it changes."""

from collections.abc import Sequence
from datetime import timedelta
from uuid import UUID

from django.utils import timezone

from okulo.care import gateways
from okulo.care.models import Delivery, Fact, NextStep, Notice, NoticeQuerySet, Topic
from okulo.care.queueing import REPLACES, UNSENT, Message, queue_all
from okulo.clinical import reasons
from okulo.clinical.progress import KNOWN_TO_THE_HOSPITAL, Status
from okulo.clinical.record import Happening
from okulo.clinical.steps import GRADED_KINDS, Kind
from okulo.screening.models import Booking, BookingState

# The hospital told the patient these itself.
FROM_THE_HOSPITAL = (reasons.DISCHARGED.name, reasons.UNDER_HOSPITAL.name)
# For this long after a visit, a recall is news of its result. For as long before it is due, it is a reminder.
NEAR = timedelta(days=60)


def announce(before: NextStep | None, step: NextStep) -> None:
    """Queues the notices that a change calls for, and notes on the unsaved step who now knows of it."""
    if before is None:
        if step.kind not in GRADED_KINDS and step.kind != Kind.HOSPITAL_CARE:
            return
        before = NextStep(kind=Kind.INVITE)
    elif _as_told(before) != _as_told(step):
        Notice.objects.filter(person=step.person_id, is_current=True).update(is_current=False)
    if step.may_be_sent_messages:
        _tell_of_result(before, step)
        _tell_of_appointment(before, step)
    elif before.may_be_sent_messages:
        _unsent_to(step, None).update(delivery=Delivery.OUTDATED)
    _tell_facility(before, step)


def on_bookings_changed(bookings: Sequence[Booking], **_signal: object) -> None:
    """Receives `screening.signals.bookings_changed`."""
    people = [booking.person_id for booking in bookings]
    Notice.objects.filter(booking__in=bookings, delivery__in=UNSENT).update(delivery=Delivery.OUTDATED)
    Notice.objects.filter(person__in=people, facility=None, is_current=True).update(is_current=False)
    steps = NextStep.objects.in_bulk(people)
    messages = []
    # A cancellation goes first, so that a new booking of the same person replaces it.
    for booking in sorted(bookings, key=lambda each: each.state == BookingState.BOOKED):
        step = steps.get(booking.person_id)
        if step and step.may_be_sent_messages and booking.must_be_told and (topic := news_of(booking)):
            messages.append(Message(step, topic, booking=booking))
    queue_all(messages)


def news_of(booking: Booking) -> Topic | None:
    """Says what there is to tell of a booking: that it stands, that it is off, or nothing once it is over."""
    if booking.day.is_past or booking.state in {BookingState.ATTENDED, BookingState.MISSED}:
        return None
    return Topic.BOOKING if booking.state == BookingState.BOOKED else Topic.BOOKING_CANCELLED


def present_topic(step: NextStep, booking: Booking | None) -> Topic:
    """Says what a patient would be written to about today, given any place that they hold on a screening day."""
    if step.kind == Kind.HOSPITAL_CARE or step.status == Status.ATTENDED:
        return Topic.HOSPITAL_CARE
    if step.is_referral or step.kind == Kind.RETAKE:
        return Topic.RESULT
    if booking:
        return Topic.BOOKING
    if step.kind == Kind.INVITE:
        return Topic.INVITATION
    today = timezone.localdate()
    if step.visit and step.reason not in FROM_THE_HOSPITAL and today <= step.visit.captured_at.date() + NEAR:
        return Topic.RESULT
    return Topic.REMINDER if step.due_on and step.due_on <= today + NEAR else Topic.NEXT_DUE


def hand_over(merged: NextStep, kept: NextStep) -> None:
    """After a merge, tells a hospital or the patient wherever the joint step differs from one that they knew of."""
    if merged.facility_told_id and merged.facility_told_id != kept.facility_told_id:
        if kept.is_referral and kept.facility_id == merged.facility_told_id:
            kept.facility_told_id = merged.facility_told_id
        else:
            queue(kept, Topic.WITHDRAWAL, merged.facility_told_id, must_arrive=True)
    correct_patient(merged, kept)
    kept.patient_told |= merged.patient_told
    kept.review = kept.review or merged.review


def correct_patient(known: NextStep, step: NextStep) -> None:
    """Tells a patient where their step differs from another that was given as theirs, as around a merge."""
    if not step.may_be_sent_messages:
        return
    if has_appointment(known) and _appointment(known) != _appointment(step):
        queue(step, Topic.APPOINTMENT if has_appointment(step) else Topic.CANCELLED, must_arrive=True)
    if known.patient_told and step.kind in GRADED_KINDS and known.kind != step.kind:
        queue(step, Topic.RESULT_CHANGED, must_arrive=True)


def queue(step: NextStep, topic: Topic, facility: UUID | None = None, *, must_arrive: bool = False) -> None:
    queue_all([Message(step, topic, facility, must_arrive)])


def _unsent_to(step: NextStep, facility: UUID | None) -> NoticeQuerySet:
    return Notice.objects.filter(person=step.person_id, facility=facility, delivery__in=UNSENT)


def _tell_of_result(before: NextStep, step: NextStep) -> None:
    if (before.kind, before.due_on) == (step.kind, step.due_on):
        return
    if step.reason == reasons.SCREENED_BEFORE.name and (before.kind == Kind.INVITE or before.reason == step.reason):
        # A date from the register is no result.
        return
    if _was_moved_by_an_order(before, step):
        # The result is the same, and the usual reminder tells them the date.
        return
    has_result = step.kind in GRADED_KINDS and step.reason not in FROM_THE_HOSPITAL
    is_new_screening = not before.is_referral and (
        step.kind == Kind.AWAITING_GRADE or step.visit_id not in {None, before.visit_id}
    )
    if step.reason in FROM_THE_HOSPITAL or is_new_screening:
        step.patient_told = False
    if step.patient_told:
        queue(step, Topic.RESULT_CHANGED, must_arrive=True)
    elif has_result:
        queue(step, Topic.RESULT, must_arrive=step.kind == Kind.URGENT)
    else:
        _unsent_to(step, None).filter(topic__in=REPLACES[Topic.RESULT_CHANGED]).update(delivery=Delivery.OUTDATED)


def _was_moved_by_an_order(before: NextStep, step: NextStep) -> bool:
    if (before.kind, before.reason, before.visit_id) != (step.kind, step.reason, step.visit_id) or step.is_referral:
        return False
    orders = Fact.objects.filter(person=step.person_id, what=Happening.ORDERED)
    return orders.filter(day__in=(before.due_on, step.due_on)).exists()


def _tell_of_appointment(before: NextStep, step: NextStep) -> None:
    if has_appointment(step):
        if before.status != Status.BOOKED or _appointment(before) != _appointment(step):
            queue(step, Topic.APPOINTMENT, must_arrive=step.kind == Kind.URGENT or has_appointment(before))
            step.patient_told = True
    elif step.status == Status.MISSED and before.status != Status.MISSED:
        queue(step, Topic.MISSED, must_arrive=step.kind == Kind.URGENT)
    elif _has_been_seen(before, step):
        overtaken = (Topic.APPOINTMENT, Topic.MISSED)
        _unsent_to(step, None).filter(topic__in=overtaken).update(delivery=Delivery.OUTDATED)
    elif has_appointment(before):
        queue(step, Topic.CANCELLED, must_arrive=True)


def _has_been_seen(before: NextStep, step: NextStep) -> bool:
    return step.status == Status.ATTENDED or (step.reason in FROM_THE_HOSPITAL and step.decision != before.decision)


def _tell_facility(before: NextStep, step: NextStep) -> None:
    told = step.facility_told_id
    is_urgent = step.kind == Kind.URGENT
    was_moved = bool(told) and step.is_referral and step.facility_id != told
    if told and (was_moved or not step.is_referral):
        step.facility_told_id = None
        has_seen_them = step.reason in FROM_THE_HOSPITAL or before.status == Status.ATTENDED
        if was_moved or not has_seen_them:
            queue(step, Topic.WITHDRAWAL, told, must_arrive=True)
    elif told and (before.kind, before.due_on) != (step.kind, step.due_on):
        queue(step, Topic.REFERRAL_CHANGED, told, must_arrive=True)
    if not step.is_referral or not step.facility_id or step.facility_told_id:
        return
    if _unsent_to(step, step.facility_id).filter(topic=Topic.WITHDRAWAL).exists():
        # It still expects them, and mustn't now hear that they aren't coming.
        step.facility_told_id = step.facility_id
        queue(step, Topic.REFERRAL, step.facility_id, must_arrive=True)
    elif step.status in KNOWN_TO_THE_HOSPITAL:
        step.facility_told_id = step.facility_id
        # Whoever records a referral as sent, where there is no mail server, has sent it by hand.
        is_news = was_moved or not before.is_referral
        if is_news or (step.status == Status.SENT and gateways.sends_email()):
            queue(step, Topic.REFERRAL, step.facility_id, must_arrive=is_news or is_urgent)


def has_appointment(step: NextStep) -> bool:
    """Says whether there is an appointment still to come."""
    is_booked = step.status == Status.BOOKED
    return is_booked and step.appointment_on is not None and step.appointment_on >= timezone.localdate()


def _as_told(step: NextStep) -> tuple[object, ...]:
    """Gives all of a step that a letter depends on."""
    progress = step.status if step.status in {Status.MISSED, Status.ATTENDED} else None
    return step.decision, _appointment(step), progress, step.visit_id, step.provisional, step.may_be_sent_messages


def _appointment(step: NextStep) -> tuple[object, object]:
    return step.facility_id, step.appointment_on
