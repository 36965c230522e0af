"""One screening day's people, for its field workers as well as for those who book them."""

from collections.abc import Iterator, Sequence
from uuid import UUID

from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.utils import formats, timezone
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.campaigns.access import Ability, may
from okulo.care.models import NextStep
from okulo.clinical.record import DEPARTURES
from okulo.exchange.streams import Row
from okulo.people.names import plain_words
from okulo.recall.tallies import tallies_of
from okulo.screening.models import Booking, BookingState, ScreeningDay
from okulo_dashboard.http import SignedInRequest
from okulo_dashboard.list_copies import Sheet, copy_of, wants_copy
from okulo_dashboard.listed_people import Listed, listed, person_header
from okulo_dashboard.views.letters import write_to_list

type Attendee = tuple[Booking, Listed]


def day_for(request: SignedInRequest, day_id: UUID) -> ScreeningDay:
    return get_object_or_404(ScreeningDay.objects.visible_to(request.user).select_related("site"), id=day_id)


def people(request: SignedInRequest, day_id: UUID) -> HttpResponseBase:
    user = request.user
    day = day_for(request, day_id)
    follows_up = may(user, Ability.follow_up, day.campaign_id)
    # The people of a day that is called off are those who lost their places with it.
    called_off = day.bookings.filter(cancelled_at=day.cancelled_at) if day.cancelled_at else day.bookings.none()
    its_people = day.bookings.holding_a_place() | called_off
    if follows_up and "write" in request.GET:
        to_tell = day.bookings.to_come() | called_off.filter(must_be_told=True)
        expected = NextStep.objects.visible_to(user).filter(person__in=to_tell.values("person"))
        return write_to_list(request, expected.for_lists(), _title(day))
    if wants_copy(request):
        return copy_of(request, _sheet(user, day, list(its_people.values_list("id", flat=True))))
    attendees = _by_name(user, day, list(its_people.select_related("person__campaign")), is_copy=False)
    placed = [booking.person_id for booking, _who in attendees]
    gave_up = day.bookings.exclude(person__in=placed).order_by("person", "booked_at").select_related("person__campaign")
    latest = list({booking.person_id: booking for booking in gave_up}.values()) if follows_up else []
    context = {
        "day": day,
        "tab": None,
        "without_password": [each for each in day.staff.all() if day.is_to_come and not each.has_usable_password()],
        "may_write": follows_up and not day.is_past,
        "tally": tallies_of([day])[day.id],
        "attendees": attendees,
        "gave_up": _by_name(user, day, latest, is_copy=False),
        "follows_up": follows_up,
        "has_begun": not day.cancelled_at and day.date <= timezone.localdate(),
        "departures": DEPARTURES,
    }
    return render(request, "dashboard/day.html", context)


def _by_name(user: User, day: ScreeningDay, bookings: Sequence[Booking], *, is_copy: bool) -> list[Attendee]:
    list_name = f"day {day.id}, copy" if is_copy else f"day {day.id}"
    names = listed(user, [booking.person for booking in bookings], list_name, is_copy=is_copy)
    for booking in bookings:
        booking.day = day
    attendees = [(booking, names[booking.person_id]) for booking in bookings]
    return sorted(attendees, key=lambda each: (plain_words(each[1].identity.get("name", "")), each[0].person_id))


def _sheet(user: User, day: ScreeningDay, ids: list[UUID]) -> Sheet:
    def rows_of(some: Sequence[UUID]) -> Iterator[Row]:
        bookings = list(Booking.objects.filter(id__in=some).select_related("person__campaign"))
        for booking, who in _by_name(user, day, bookings, is_copy=True):
            is_walk_in = booking.walk_in and booking.state == BookingState.ATTENDED
            told = _("Not told") if booking.must_be_told else ""
            yield *who.cells(), _("Walk-in") if is_walk_in else str(booking.standing.label), told

    return Sheet(
        "day", _title(day), ids, (*person_header(), _("Status"), _("Invitation")), rows_of, to_write_in=_("Came")
    )


def _title(day: ScreeningDay) -> str:
    return f"{day.site} · {formats.date_format(day.date, 'l j F Y')}"
