"""Who came to a screening day. A visit says so by itself, however late it arrives, and staff can say so by hand."""

from datetime import date, timedelta

from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.clinical.steps import Kind
from okulo.common.errors import Refusal, RefusedError
from okulo.people.identity import lock_person
from okulo.people.models import Person
from okulo.recall.bookings import announce, call_off, lock_booking, refuse_if_outside
from okulo.recall.due import PHOTOGRAPHS_WITHIN
from okulo.screening.models import Booking, BookingState, ScreeningDay, Visit

# Someone may be booked while the photographs that make that needless are still on a phone.
BOOKED_UNAWARES_WITHIN: timedelta = 2 * PHOTOGRAPHS_WITHIN


def on_visit_opened(visit: Visit, **_signal: object) -> None:
    """Receives `screening.signals.visit_opened`."""
    if not visit.erased:
        _match_visit(visit)
        _close_open_booking(visit)


@transaction.atomic
def note_arrival(user: User, day: ScreeningDay, person: Person) -> Booking:
    """Notes that someone came, before their photographs have. Anyone who had no place is a walk-in, room or not."""
    person = lock_person(person.id)
    day = _staffed_by(user, day)
    refuse_if_outside(person, day)
    if day.cancelled_at or day.date > timezone.localdate():
        raise RefusedError(Refusal.invalid, _("Nobody can come to a day that is cancelled or has yet to begin."))
    booking = _likeliest(list(day.bookings.filter(person=person))) or _walk_in(day, person, user)
    if booking.state != BookingState.ATTENDED:
        _attend(booking)
        log.record(Action.ARRIVAL_NOTED, user, day.campaign_id, person.id, f"day {day.id}")
    return booking


@transaction.atomic
def undo_arrival(user: User, booking: Booking) -> None:
    """Takes back an arrival that was noted by hand."""
    booking = lock_booking(booking)
    day = _staffed_by(user, booking.day)
    if booking.visit_id:
        raise RefusedError(Refusal.stale, _("Their photographs have arrived, so they did come."))
    if booking.state == BookingState.ATTENDED:
        _reopen(booking)
        log.record(Action.ARRIVAL_UNDONE, user, day.campaign_id, booking.person_id, f"day {day.id}")


def give_bookings(alias: Person, kept: Person) -> None:
    """Moves one record's bookings to another in a merge. Of two open ones, the sooner that is still to come stands."""
    both = Booking.objects.filter(person__in=[alias, kept], state=BookingState.BOOKED).select_related("day")
    needless = sorted(both, key=lambda each: (each.day.is_past, each.day.date, each.invited_at is None))[1:]
    days = {each.day_id for each in both}
    for booking in needless:
        if booking.day.is_past:
            booking.state = BookingState.MISSED
        else:
            call_off(booking, timezone.now())
            booking.must_be_told &= len(days) > 1
        booking.save()
    alias.bookings.update(person=kept)
    announce(list(Booking.objects.filter(id__in=[each.id for each in needless])))


def match_again(person: Person) -> None:
    """Matches a person's bookings with their visits afresh, once two records have been joined or parted."""
    for booking in person.bookings.filter(visit__isnull=False).exclude(visit__person=F("person")):
        _reopen(booking)
    visits = list(person.visits.filter(erased=False).order_by("captured_at"))
    for visit in visits:
        _match_visit(visit)
    if visits and not Person.objects.filter(id=person.id, next_step__kind=Kind.RETAKE).exists():
        _close_open_booking(visits[-1])


def forget_visit(visit: Visit) -> None:
    """Takes back the attendance that a visit showed, when the visit is deleted."""
    for booking in Booking.objects.filter(person=visit.person_id, visit=visit):
        _reopen(booking)


def _match_visit(visit: Visit) -> None:
    on = timezone.localdate(visit.captured_at)
    that_date = list(Booking.objects.filter(person=visit.person_id, day__date=on).select_related("day"))
    day = _day_of(visit, on)
    # A place that they had given up counts only if it was where they came.
    theirs = [
        each
        for each in that_date
        if each.day == day or each.standing not in {BookingState.MOVED, BookingState.CANCELLED}
    ]
    booking = _likeliest(theirs) or (_walk_in(day, visit.person, None) if day else None)
    if booking is None:
        return
    for other in theirs:
        if other != booking and other.state in {BookingState.ATTENDED, BookingState.MISSED}:
            # The phone registered them anew, and the two records have been joined.
            other.state = BookingState.CANCELLED
            other.visit = None
            other.save()
    if booking.visit_id is None:
        booking.visit = visit
        _attend(booking)


def _day_of(visit: Visit, on: date) -> ScreeningDay | None:
    """Gives the day at which a visit was made: by its site, or with none named, by who made it."""
    where = Q(site=visit.site_id) if visit.site_id else Q(staff=visit.worker_id)
    days = ScreeningDay.objects.filter(where, campaign=visit.campaign_id, date=on, cancelled_at=None)
    held = list(days.order_by(F("opens_at").asc(nulls_first=True)))
    moment = timezone.localtime(visit.captured_at).time()
    begun = [day for day in held if day.opens_at is None or day.opens_at <= moment]
    return begun[-1] if begun else next(iter(held), None)


def _likeliest(bookings: list[Booking]) -> Booking | None:
    """Chooses the booking that someone came for: one that holds a place, and a real one before a walk-in."""
    given_up = {BookingState.MOVED, BookingState.CANCELLED}
    return min(bookings, key=lambda each: (each.state in given_up, each.walk_in, each.visit_id is None), default=None)


def _walk_in(day: ScreeningDay, person: Person, by: User | None) -> Booking:
    return Booking(day=day, person=person, walk_in=True, booked_by=by)


def _attend(booking: Booking) -> None:
    booking.state = BookingState.ATTENDED
    booking.must_be_told = False
    announce([booking])


def _reopen(booking: Booking) -> None:
    """Puts a booking back as it was before its person was thought to have come."""
    booking.visit = None
    if booking.walk_in or booking.cancelled_at or booking.day.cancelled_at:
        booking.state = BookingState.CANCELLED
    elif Booking.objects.filter(person=booking.person_id, state=BookingState.BOOKED).exists():
        booking.state = BookingState.MISSED if booking.day.is_past else BookingState.MOVED
    else:
        booking.state = BookingState.BOOKED
        booking.must_be_told = booking.invited_at is None
    booking.save()


def _close_open_booking(visit: Visit) -> None:
    """Ends a booking for another day, which a visit has made needless. An old file from a camera's card ends none."""
    booking = Booking.objects.filter(person=visit.person_id, state=BookingState.BOOKED).select_related("day").first()
    if booking is None or visit.captured_at < booking.booked_at - BOOKED_UNAWARES_WITHIN:
        return
    if Visit.objects.filter(person=visit.person_id, erased=False, captured_at__gt=visit.captured_at).exists():
        return
    if booking.day.date < timezone.localdate(visit.captured_at):
        booking.state = BookingState.MISSED
        booking.must_be_told = False
    else:
        call_off(booking, timezone.now())
    announce([booking])


def _staffed_by(user: User, day: ScreeningDay) -> ScreeningDay:
    present = ScreeningDay.objects.visible_to(user).filter(id=day.id).first()
    if present is None:
        raise RefusedError(Refusal.forbidden)
    return present
