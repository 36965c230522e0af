"""Lets a person's pages show their screening days."""

from django import template
from django.http import HttpRequest

from okulo.clinical.record import DEPARTURES
from okulo.people.models import Person

register = template.Library()


@register.inclusion_tag("dashboard/person_bookings.html")
def screening_days_of(request: HttpRequest, person: Person) -> dict[str, object]:
    return {
        "request": request,
        "person": person,
        "bookings": person.bookings.select_related("day__site").order_by("-day__date", "-booked_at"),
        "may_be_booked": person.status not in DEPARTURES,
    }
