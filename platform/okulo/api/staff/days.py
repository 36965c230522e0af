"""Screening days, and the people who are booked on them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from uuid import UUID

from django.db import transaction
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.utils.translation import gettext as _
from rest_framework import serializers as fields
from rest_framework.request import Request
from rest_framework.response import Response

from okulo.api.reading_serializers import StrictDocument
from okulo.api.serializers import Document
from okulo.api.staff.base import DayField, Paged, call, chosen, page_of
from okulo.api.staff.lists import ListedStep, ListView, NamedPerson, Narrowing, listed_steps, named
from okulo.campaigns.access import Ability, staff_of
from okulo.campaigns.models import Scope
from okulo.care.models import NextStep
from okulo.common.errors import Refusal, RefusedError
from okulo.recall import attendance, bookings, days
from okulo.recall.due import Catchment, next_in_line
from okulo.recall.tallies import Tally, tallies_of
from okulo.screening.models import MOST_PLACES, Booking, ScreeningDay


class DayDetails(StrictDocument):
    site = fields.UUIDField()
    date = DayField()
    places = fields.IntegerField(min_value=1, max_value=MOST_PLACES)
    opens_at = fields.TimeField(required=False, allow_null=True)
    closes_at = fields.TimeField(required=False, allow_null=True)
    directions = fields.CharField(max_length=200, allow_blank=True, required=False)
    staff = fields.ListField(child=fields.CharField(), max_length=100, required=False, help_text="Usernames.")


class DayChange(DayDetails):
    site = fields.UUIDField(required=False)
    date = DayField(required=False)
    places = fields.IntegerField(min_value=1, max_value=MOST_PLACES, required=False)


class DayTally(Document):
    booked = fields.IntegerField()
    free = fields.IntegerField()
    untold = fields.IntegerField()
    attended = fields.IntegerField()
    missed = fields.IntegerField()


class PlannedDay(DayDetails):
    id = fields.UUIDField()
    cancelled = fields.BooleanField()
    tally = DayTally()


class PlannedDays(Paged):
    results = PlannedDay(many=True)


class Place(Document):
    id = fields.UUIDField()
    person = NamedPerson()
    state = fields.CharField(help_text="`booked`, `attended`, `missed`, `moved` or `cancelled`.")
    walk_in = fields.BooleanField()
    must_be_told = fields.BooleanField()


class DayWithPeople(PlannedDay):
    bookings = Place(many=True)


class CatchmentQuery(StrictDocument):
    catchment = fields.ChoiceField(Catchment.values, default=Catchment.USUAL.value)


class PeopleToBook(StrictDocument):
    people = fields.ListField(child=fields.UUIDField(), max_length=MOST_PLACES)


class BookingChange(StrictDocument):
    person = fields.UUIDField()
    action = fields.ChoiceField(["book", "cancel", "arrive", "undo_arrival"])
    told = fields.BooleanField(default=False, help_text="You have told them of the booking or cancellation yourself.")


def _described(day: ScreeningDay, tally: Tally) -> dict[str, object]:
    details = {name: getattr(day, name) for name in ("id", "places", *days.TOLD_DETAILS)}
    return details | {
        "site": day.site_id,
        "staff": day.staff.all(),
        "cancelled": bool(day.cancelled_at),
        "tally": tally,
    }


class DayView(ListView):
    scope = Scope.PLAN

    def day(self, day_id: UUID) -> ScreeningDay:
        return get_object_or_404(self.campaign.screening_days, id=day_id)

    def with_people(self, day_id: UUID, status: int = 200) -> Response:
        day = self.day(day_id)
        held = list(day.bookings.select_related("person", "day").order_by("booked_at", "id"))
        names = named(self.user, list({each.person: None for each in held}), f"day {day.id}")
        places = [vars(each) | {"person": names[each.person_id], "state": each.standing} for each in held]
        return Response(DayWithPeople(_described(day, tallies_of([day])[day.id]) | {"bookings": places}).data, status)

    def details(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Finds the site and the staff that a request names."""
        details = dict(given)
        if "site" in given:
            details["site"] = chosen(self.campaign.site_set.filter(in_use=True), given, "site")
        if "staff" in given:
            workers = staff_of(self.campaign.id, Ability.capture)
            details["staff"] = [chosen(workers, {"staff": name}, "staff", by="username") for name in given["staff"]]
        return details


class Days(DayView):
    @call("list_days", query=Narrowing, gives=PlannedDays)
    def get(self, _request: Request) -> Response:
        """List the screening days, soonest first. With no dates, they are those from today on."""
        given = self.query(Narrowing)
        if "until" not in given:
            given.setdefault("since", timezone.localdate())
        found = (
            ScreeningDay.objects.filter(self.narrowed(given).of_days()).select_related("site").prefetch_related("staff")
        )
        page, more = page_of(found.order_by("date", "opens_at", "id"), given["page"])
        tallies = tallies_of(page)
        return Response(PlannedDays({"results": [_described(day, tallies[day.id]) for day in page], "more": more}).data)

    @call("plan_day", takes=DayDetails, gives=DayWithPeople, status=201)
    def post(self, request: Request) -> Response:
        """Plan a day. A second one at the same clinic, date and time is refused."""
        plan = days.DayPlan(**self.details(DayDetails.read(request.data)))
        return self.with_people(days.plan_day(self.user, plan).id, 201)


class OneDay(DayView):
    @call("get_day", gives=DayWithPeople)
    def get(self, _request: Request, day_id: UUID) -> Response:
        """Get a day, with everyone who has had a place on it."""
        return self.with_people(day_id)

    @call("change_day", takes=DayChange, gives=DayWithPeople)
    def patch(self, request: Request, day_id: UUID) -> Response:
        """Change a day. Whoever is booked on it is told."""
        with transaction.atomic():
            day = days.lock_with_people(self.user, self.day(day_id))
            still_working = list(staff_of(day.campaign_id, Ability.capture).filter(screening_days=day))
            plan = days.DayPlan(
                staff=still_working, **{name: getattr(day, name) for name in ("places", *days.TOLD_DETAILS)}
            )
            days.change_day(self.user, day, replace(plan, **self.details(DayChange.read(request.data))))
        return self.with_people(day_id)


class CancelDay(DayView):
    @call("cancel_day", gives=DayWithPeople)
    def post(self, _request: Request, day_id: UUID) -> Response:
        """Call a day off. Whoever was invited is told, and is due again."""
        days.cancel_day(self.user, self.day(day_id))
        return self.with_people(day_id)


class RestoreDay(DayView):
    @call("restore_day", gives=DayWithPeople)
    def post(self, _request: Request, day_id: UUID) -> Response:
        """Take back a day's cancellation."""
        days.restore_day(self.user, self.day(day_id))
        return self.with_people(day_id)


class FillDay(DayView):
    @call("list_next_in_line", query=CatchmentQuery, gives=ListedStep(many=True))
    def get(self, _request: Request, day_id: UUID) -> Response:
        """List who should have a day's free places, the most pressing first."""
        day = self.day(day_id)
        ids = next_in_line(self.user, day, self.query(CatchmentQuery)["catchment"], bookings.free_places(day))
        steps = NextStep.objects.for_lists().in_bulk(ids)
        return Response(
            ListedStep(listed_steps(self.user, [steps[each] for each in ids], f"day {day.id}"), many=True).data
        )

    @call("fill_day", takes=PeopleToBook, gives=DayWithPeople)
    def post(self, request: Request, day_id: UUID) -> Response:
        """Book people in order while there is room, passing over any who are no longer due."""
        bookings.fill_day(self.user, self.day(day_id), PeopleToBook.read(request.data)["people"])
        return self.with_people(day_id)


class Bookings(DayView):
    @call("change_booking", takes=BookingChange, gives=DayWithPeople)
    def post(self, request: Request, day_id: UUID) -> Response:
        """Book one person, cancel their place, or note that they came. Booking moves any place that they had."""
        day = self.day(day_id)
        given = BookingChange.read(request.data)
        person = self.person(given["person"])
        match given["action"]:
            case "book":
                bookings.book(self.user, person, day, told=given["told"])
            case "cancel":
                bookings.cancel_booking(self.user, _latest_booking(day, person.id), told=given["told"])
            case "arrive":
                attendance.note_arrival(self.user, day, person)
            case _:
                attendance.undo_arrival(self.user, _latest_booking(day, person.id))
        return self.with_people(day_id)


def _latest_booking(day: ScreeningDay, person_id: UUID) -> Booking:
    theirs = day.bookings.filter(person=person_id).order_by("-booked_at")
    if booking := theirs.holding_a_place().first() or theirs.first():
        return booking
    raise RefusedError(Refusal.invalid, _("They have no place on that day."))
