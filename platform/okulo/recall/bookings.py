"""Giving people places on screening days, and taking them back. A person has at most one open booking."""

from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.care import facts
from okulo.clinical.person_status import PersonStatus
from okulo.clinical.record import DEPARTURES, Happening
from okulo.common.errors import Refusal, RefusedError
from okulo.people.identity import lock_people, lock_person
from okulo.people.models import Person
from okulo.recall.due import bookable_on
from okulo.screening.models import Booking, BookingState, ScreeningDay
from okulo.screening.signals import bookings_changed


@transaction.atomic
def book(user: User, person: Person, day: ScreeningDay, *, told: bool = False) -> Booking:
    """Gives someone a place, and moves any that they had. With `told`, the user has told them of it already."""
    require(user, Ability.follow_up, day.campaign_id)
    person = lock_person(person.id)
    day = _lock_open_day(day)
    refuse_if_outside(person, day)
    booking = day.bookings.holding_a_place().filter(person=person).first()
    if booking is None:
        if free_places(day) == 0:
            raise RefusedError(Refusal.invalid, _("That day is full. Choose another, or give it more places."))
        if person.status == PersonStatus.DECLINED and not told:
            raise RefusedError(Refusal.invalid, _("They declined screening. Book them once you have spoken to them."))
        [booking] = _give_places(user, [person.id], day, told=told)
    elif told and booking.must_be_told:
        _note_told(booking)
        announce([booking])
    if told and person.status == PersonStatus.DECLINED:
        facts.record_fact(user, person, facts.Entry(Happening.REACHED, note=_("Agreed to be screened.")))
    return booking


@transaction.atomic
def fill_day(user: User, day: ScreeningDay, person_ids: Sequence[UUID]) -> list[Booking]:
    """Books these people in order while there is room, and passes over any who are no longer due or free."""
    require(user, Ability.follow_up, day.campaign_id)
    known = Person.objects.filter(campaign=day.campaign_id, id__in=person_ids).values_list("id", flat=True)
    lock_people(list(known))
    day = _lock_open_day(day)
    still_due = set(bookable_on(user, day).filter(person__in=person_ids).values_list("person", flat=True))
    chosen = [each for each in dict.fromkeys(person_ids) if each in still_due]
    return _give_places(user, chosen[: free_places(day)], day, told=False)


@transaction.atomic
def cancel_booking(user: User, booking: Booking, *, told: bool = False) -> None:
    """Frees a place. The person is due again, and is told if they knew of it, unless the user has told them."""
    require(user, Ability.follow_up, booking.day.campaign_id)
    booking = lock_booking(booking)
    if booking.state == BookingState.CANCELLED:
        return
    if booking.state != BookingState.BOOKED:
        raise RefusedError(Refusal.stale)
    call_off(booking, timezone.now())
    booking.must_be_told &= not told
    announce([booking])
    log.record(Action.BOOKING_CANCELLED, user, booking.day.campaign_id, booking.person_id, f"day {booking.day_id}")


def free_places(day: ScreeningDay) -> int:
    return max(day.places - day.bookings.holding_a_place().count(), 0)


def call_off(booking: Booking, at: datetime) -> None:
    """Cancels a booking, unsaved. Only someone who knew of it, and might still come, need hear of that."""
    booking.state = BookingState.CANCELLED
    booking.cancelled_at = at
    booking.must_be_told = booking.invited_at is not None and not booking.day.is_past


def announce(bookings: Sequence[Booking]) -> None:
    """Saves changed bookings, and has their people told. Call with those locked."""
    # Those that close go first, since the database allows a person one open booking at every moment.
    for booking in sorted(bookings, key=lambda each: each.state == BookingState.BOOKED):
        booking.save()
    if bookings:
        bookings_changed.send(Booking, bookings=bookings)


def lock_day(day: ScreeningDay) -> ScreeningDay:
    """Gives a day as it now is. Take this lock after those on any people."""
    return ScreeningDay.objects.select_for_update(no_key=True).get(id=day.id)


def lock_booking(booking: Booking) -> Booking:
    """Locks a booking's person, and gives it as it now is."""
    lock_person(booking.person_id)
    return Booking.objects.select_related("day").get(id=booking.id)


def refuse_if_outside(person: Person, day: ScreeningDay) -> None:
    if person.campaign_id != day.campaign_id:
        raise RefusedError(Refusal.not_found)
    if person.status in DEPARTURES:
        raise RefusedError(Refusal.invalid, _("They are no longer in the programme. Correct their record first."))


def _lock_open_day(day: ScreeningDay) -> ScreeningDay:
    day = lock_day(day)
    if not day.is_to_come:
        raise RefusedError(Refusal.stale, _("That day has passed, or has been cancelled."))
    return day


def _give_places(user: User, person_ids: Sequence[UUID], day: ScreeningDay, *, told: bool) -> list[Booking]:
    new = {each: Booking(day=day, person_id=each, booked_by=user) for each in person_ids}
    still_matters = Q(state=BookingState.BOOKED) | Q(state=BookingState.CANCELLED, must_be_told=True)
    earlier = list(Booking.objects.filter(still_matters, person__in=person_ids).select_related("day"))
    for booking in earlier:
        if not booking.day.is_past:
            # They expect to come on another day, so the new place is a change to an invitation that they have had.
            new[booking.person_id].invited_at = new[booking.person_id].invited_at or booking.invited_at
        if booking.state == BookingState.BOOKED:
            booking.state = BookingState.MISSED if booking.day.is_past else BookingState.MOVED
        booking.must_be_told = False
    if told:
        for booking in new.values():
            _note_told(booking)
    announce([*earlier, *new.values()])
    log.record_each(Action.PERSON_BOOKED, user, [(day.campaign_id, each) for each in new], f"day {day.id}")
    return list(new.values())


def _note_told(booking: Booking) -> None:
    booking.invited_at = booking.invited_at or timezone.now()
    booking.must_be_told = False
