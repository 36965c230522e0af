"""Recording how a call went, with all that follows from it, and undoing that."""

from datetime import datetime, time
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.campaigns.access import Ability, require
from okulo.care import facts, notices
from okulo.care.contact import lock_step
from okulo.care.models import Delivery, Fact, NextStep, Notice
from okulo.care.queueing import UNSENT
from okulo.clinical.checks import CONTACTS
from okulo.clinical.record import Happening
from okulo.common.errors import Refusal, RefusedError
from okulo.people.models import Person
from okulo.recall.bookings import announce, cancel_booking
from okulo.recall.briefs import Brief, briefs_of
from okulo.recall.models import Call
from okulo.screening.models import Booking, BookingState


@transaction.atomic
def record_call(
    user: User, person: Person, call_id: UUID, result: Happening, note: str = "", version: str | None = None
) -> Call:
    """Records a call. Whoever was spoken to has heard all of their brief, whose `version` is the one the user saw."""
    require(user, Ability.follow_up, person.campaign_id)
    step = lock_step(user, person)
    if earlier := Call.objects.filter(id=call_id).select_related("fact").first():
        if (earlier.fact.person_id, earlier.fact.what, earlier.fact.retracted_at) != (step.person_id, result, None):
            raise RefusedError(Refusal.stale, _("A result was recorded for this call already. Reload the page."))
        return earlier
    if result not in CONTACTS:
        raise RefusedError(Refusal.invalid)
    [brief] = briefs_of(user, [step.person_id])
    were_spoken_to = result != Happening.NOT_REACHED
    if were_spoken_to and version not in {None, brief.version}:
        raise RefusedError(
            Refusal.stale, _("Nothing was saved, because there is newer news for them. Reload the page.")
        )
    unsent = dict(step.person.notices.filter(facility=None, delivery__in=UNSENT).values_list("id", "delivery"))
    bookings = {
        str(each.id): {
            "was_invited": bool(each.invited_at),
            "was_untold": each.must_be_told,
            "was_open": each.state == BookingState.BOOKED,
        }
        for each in brief.bookings
    }
    if result == Happening.REFUSED and not note.strip():
        note = _("Declined on the phone.")
    fact = facts.record_fact(user, step.person, facts.Entry(result, note=note))
    if were_spoken_to:
        _pass_news_on(user, brief, has_declined=result == Happening.REFUSED)
    return Call.objects.create(
        id=call_id,
        fact=fact,
        patient_was_told=step.patient_told,
        notices={str(each): delivery for each, delivery in unsent.items()} if were_spoken_to else {},
        bookings=bookings if were_spoken_to else {},
    )


def _pass_news_on(user: User, brief: Brief, *, has_declined: bool) -> None:
    messages = [notice.message for notice in brief.undelivered]
    Notice.objects.filter(message__in=messages, delivery__in=UNSENT).update(delivery=Delivery.DISMISSED)
    ahead = [booking for booking in brief.bookings if not booking.day.is_past]
    Booking.objects.filter(id__in=[booking.id for booking in ahead]).note_told()
    for booking in ahead:
        if has_declined and booking.is_to_come:
            cancel_booking(user, booking, told=True)


@transaction.atomic
def undo_call(user: User, call: Call, reason: str | None = None) -> None:
    """Retracts a call, so that the person is again one who has not heard what it passed on."""
    require(user, Ability.follow_up, call.fact.person.campaign_id)
    step = lock_step(user, call.fact.person)
    call.fact.refresh_from_db()
    if call.fact.retracted_at:
        return
    facts.retract_fact(user, call.fact, _("Recorded by mistake, and undone.") if reason is None else reason)
    if call.fact.what != Happening.NOT_REACHED and not call.patient_was_told:
        NextStep.objects.filter(person=step.person_id).update(patient_told=False)
    for notice_id, delivery in call.notices.items():
        Notice.objects.filter(id=notice_id, delivery__in=(Delivery.OUTDATED, Delivery.DISMISSED)).update(
            delivery=delivery
        )
    for booking in step.person.bookings.filter(id__in=call.bookings).select_related("day"):
        _restore(booking, was_declined=call.fact.what == Happening.REFUSED, **call.bookings[str(booking.id)])
    notices.drop_outdated(NextStep.objects.get(person=step.person_id))


def retract_fact_or_call(user: User, fact: Fact, reason: str) -> None:
    """Retracts a fact, and if a call recorded it, undoes all else that the call did."""
    if call := Call.objects.filter(fact=fact).first():
        undo_call(user, call, reason)
    else:
        facts.retract_fact(user, fact, reason)


def _restore(booking: Booking, *, was_declined: bool, was_invited: bool, was_untold: bool, was_open: bool) -> None:
    if booking.day.is_past or booking.state not in {BookingState.BOOKED, BookingState.CANCELLED}:
        return
    if not was_invited:
        booking.invited_at = None
    has_another = Booking.objects.filter(person=booking.person_id, state=BookingState.BOOKED).exists()
    if was_declined and was_open and booking.day.is_to_come and not has_another:
        booking.state = BookingState.BOOKED
        booking.cancelled_at = None
    # Of a place that stays cancelled, only someone who knew of it need hear.
    is_open = booking.state == BookingState.BOOKED
    booking.must_be_told = (booking.must_be_told or was_untold or is_open != was_open) and (is_open or was_invited)
    announce([booking])


def calls_made_today(user: User) -> QuerySet[Call]:
    """Gives a user's own calls of today that still stand, the latest first."""
    midnight = datetime.combine(timezone.localdate(), time.min, timezone.get_current_timezone())
    calls = Call.objects.filter(at__gte=midnight, fact__by=user, fact__retracted_at=None)
    theirs = NextStep.objects.visible_to(user).filter(person=OuterRef("fact__person"))
    return calls.filter(Exists(theirs)).select_related("fact__person").order_by("-at")
