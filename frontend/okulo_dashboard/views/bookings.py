"""Putting people on screening days: many at once, one by one, or as they walk in."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import formats, timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from okulo.care.models import NextStep
from okulo.clinical.record import DEPARTURES
from okulo.common.errors import Refusal, RefusedError
from okulo.people.models import Person
from okulo.people.search import Results, search
from okulo.privacy.audit_trail import as_id
from okulo.recall import attendance, bookings
from okulo.recall.due import Catchment, next_in_line
from okulo.recall.tallies import tallies_of
from okulo.screening.models import MOST_PLACES, Booking, BookingState, ScreeningDay
from okulo_dashboard.http import SignedInRequest, named_in, onward, page_of
from okulo_dashboard.listed_people import Listed, listed
from okulo_dashboard.step_lists import step_rows
from okulo_dashboard.views.day import day_for
from okulo_dashboard.views.days import day_to_manage
from okulo_dashboard.views.people import person_for
from okulo_dashboard.views.register import SearchForm


def fill(request: SignedInRequest, day_id: UUID) -> HttpResponse:
    """Shows who is next in line for a day's free places, and books those who stay ticked."""
    user = request.user
    day = day_to_manage(request, day_id)
    if request.method == "POST":
        chosen = list(filter(None, map(as_id, request.POST.getlist("person")[:MOST_PLACES])))
        booked = bookings.fill_day(user, day, chosen)
        messages.success(request, _("People booked: %(count)s.") % {"count": len(booked)})
        if len(booked) < len(chosen):
            messages.warning(request, _("The others are no longer due, have been booked meanwhile, or found no room."))
        return redirect("day", day.id)
    if not day.is_to_come:
        raise RefusedError(Refusal.stale, _("That day has passed, or has been cancelled."))
    catchment = request.GET["from"] if request.GET.get("from") in Catchment else Catchment.USUAL
    free = bookings.free_places(day)
    ids = next_in_line(user, day, catchment, free)
    context = {
        "day": day,
        "free": free,
        "catchment": catchment,
        "catchments": Catchment.choices,
        "rows": step_rows(user, ids, f"day {day.id}"),
    }
    return render(request, "dashboard/fill_day.html", context)


def add(request: SignedInRequest, day_id: UUID) -> HttpResponse:
    """Finds someone, by POST so that no name reaches an address, and books them or notes that they walked in."""
    user = request.user
    day = day_to_manage(request, day_id)
    if chosen := request.POST.get("book") or request.POST.get("walk_in"):
        person = get_object_or_404(Person, id=as_id(chosen), campaign=day.campaign_id)
        if "walk_in" in request.POST:
            attendance.note_arrival(user, day, person)
            messages.success(request, _("Saved."))
        else:
            _book(request, person, day)
        return redirect("day", day.id)
    form = SearchForm(request.POST or None, label_suffix="")
    found = (
        search(user, [day.campaign_id], form.cleaned_data["text"]) if form.is_valid() else Results([], has_more=False)
    )
    people = [match.person for match in found.matches]
    expected = Booking.objects.to_come().filter(person__in=people).select_related("day__site")
    booking_of = {booking.person_id: booking for booking in expected}
    context = {
        "day": day,
        "form": form,
        "found": [(Listed(each.person, each.identity), booking_of.get(each.person.id)) for each in found.matches],
        "there_are_more": found.has_more,
        "has_begun": not day.cancelled_at and day.date <= timezone.localdate(),
        "departures": DEPARTURES,
    }
    return render(request, "dashboard/add_to_day.html", context)


def choose_day(request: SignedInRequest, person_id: UUID) -> HttpResponse:
    """Shows the days on which someone could be screened, and books them or moves them to one."""
    person = person_for(request, person_id)
    days = ScreeningDay.objects.filter(campaign=person.campaign_id)
    back = onward(request, reverse("person", args=[person.id]))
    if request.method == "POST":
        day = named_in(days, request.POST.get("day"))
        try:
            if day is None:
                raise RefusedError(Refusal.invalid, _("Choose a day."))
            _book(request, person, day)
        except RefusedError as error:
            messages.error(request, _(str(error)))
            return redirect(request.get_full_path())
        return redirect(back)
    clinic = NextStep.objects.filter(person=person).values_list("clinic", flat=True).first()
    at_their_clinic = days.to_come().filter(site=clinic)
    is_everywhere = "everywhere" in request.GET or not at_their_clinic.exists()
    offered = days.to_come() if is_everywhere else at_their_clinic
    page = page_of(request, offered.select_related("site").order_by("date", "site__name", "opens_at", "id"))
    tallies = tallies_of(page.rows)
    context = {
        "who": listed(request.user, [person], "booking")[person.id],
        "booking": person.bookings.filter(state=BookingState.BOOKED).select_related("day__site").first(),
        "page": page,
        "rows": [(day, tallies[day.id]) for day in page.rows],
        "is_everywhere": is_everywhere,
        "back": back,
    }
    return render(request, "dashboard/choose_day.html", context)


def _book(request: SignedInRequest, person: Person, day: ScreeningDay) -> None:
    bookings.book(request.user, person, day, told="told" in request.POST)
    details = {"code": person.code, "date": formats.date_format(day.date, "D j M Y"), "place": day.site}
    messages.success(request, _("%(code)s is booked for %(date)s at %(place)s.") % details)


@require_POST
def change(request: SignedInRequest, day_id: UUID, booking_id: UUID) -> HttpResponse:
    """Carries out one of the buttons in a booking's row."""
    user = request.user
    day = day_for(request, day_id)
    booking = get_object_or_404(day.bookings, id=booking_id)
    match request.POST.get("action"):
        case "arrive":
            attendance.note_arrival(user, day, booking.person)
        case "undo-arrival":
            attendance.undo_arrival(user, booking)
        case "cancel":
            bookings.cancel_booking(user, booking)
        case "book":
            bookings.book(user, booking.person, day)
        case _:
            raise RefusedError(Refusal.invalid)
    return redirect(reverse("day", args=[day.id], fragment=f"person-{booking.person_id}"))
