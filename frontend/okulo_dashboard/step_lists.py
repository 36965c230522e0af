"""Lists of next steps, on screen and written out."""

from collections.abc import Iterator, Sequence
from uuid import UUID

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.care.models import NextStep
from okulo.exchange.streams import Row
from okulo.recall.step_lists import people_to_name
from okulo.screening.models import Booking
from okulo_dashboard.list_copies import Sheet
from okulo_dashboard.listed_people import Listed, listed, person_header

type StepRow = tuple[NextStep, Listed, Booking | None]


def step_rows(user: User, ids: Sequence[UUID], list_name: str, *, is_copy: bool = False) -> list[StepRow]:
    """Gives the step of each of these people, with who they are and any place that they have on a screening day.

    A reader gets no name for someone whose photographs they may yet have to read.
    """
    found = NextStep.objects.visible_to(user).for_lists().in_bulk(ids)
    steps = [found[each] for each in ids if each in found]
    names = listed(user, people_to_name(user, steps), list_name, is_copy=is_copy)
    bookings = Booking.objects.visible_to(user).to_come().filter(person__in=ids).select_related("day__site")
    booking_of = {booking.person_id: booking for booking in bookings}
    return [
        (step, names.get(step.person_id) or Listed(step.person, {}), booking_of.get(step.person_id)) for step in steps
    ]


def step_sheet(user: User, name: str, title: object, steps: QuerySet[NextStep]) -> Sheet:
    def rows_of(ids: Sequence[UUID]) -> Iterator[Row]:
        for step, who, booking in step_rows(user, ids, f"{name}, copy", is_copy=True):
            status = "" if step.departure else step.get_status_display()
            appointment = booking.day.date if booking else step.appointment_on
            yield *who.cells(), *step_cells(step), status, appointment, *_names(step.clinic, step.facility, step.owner)

    progress = (_("Status"), _("Appointment"), _("Clinic"), _("Hospital"), _("Owner"))
    return Sheet(
        name, title, steps.values_list("pk", flat=True), (*person_header(), *step_header(), *progress), rows_of
    )


def step_header() -> Row:
    return _("Next step"), _("Reason"), _("Due by")


def step_cells(step: NextStep) -> Row:
    reason = step.get_departure_display() if step.departure else step.ground.label
    return step.get_kind_display(), f"{reason} ({_('Provisional')})" if step.provisional else reason, step.due_on


def _names(*things: object) -> Iterator[str]:
    return (str(thing or "") for thing in things)
