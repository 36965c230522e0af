"""Reads many people's histories out of the database at once, for reports and exports."""

from collections.abc import Callable, Collection
from datetime import date, datetime
from uuid import UUID

from django.utils import timezone

from okulo.care.models import INVITATIONS, RESULTS, Delivery, Fact, Notice, Topic
from okulo.clinical.history import History, Invitation, PastEvent, PastVisit
from okulo.clinical.record import DEPARTURES
from okulo.clinical.steps import REFERRALS
from okulo.grading.models import FinalGrade, Reading, has_ungradable_eye
from okulo.people.models import Person
from okulo.screening.models import Booking, Visit, has_photograph

# One that gave a day is counted by its booking.
UNBOOKED_INVITATIONS = set(INVITATIONS) - {Topic.BOOKING}

type Histories = dict[UUID, History]
type DayOf = Callable[[datetime], date]


def histories_of(person_ids: Collection[UUID]) -> Histories:
    """Loads up to a few thousand people's histories in a few queries. Erased visits count, as their grades remain."""
    zone = timezone.get_current_timezone()

    def day_of(moment: datetime) -> date:
        # `timezone.localdate` looks the zone up each time, which a million people would notice.
        return moment.astimezone(zone).date()

    people = Person.objects.filter(id__in=person_ids)
    histories = {
        person: History(day_of(created_at), birth_year, screened_on, status in DEPARTURES)
        for person, created_at, birth_year, screened_on, status in people.values_list(
            "id", "created_at", "birth_year", "last_screened_on", "status"
        )
    }
    _add_visits(histories, day_of)
    _add_events(histories, day_of)
    _add_messages(histories, day_of)
    return histories


def _add_visits(histories: Histories, day_of: DayOf) -> None:
    rows = Visit.objects.filter(person__in=histories).annotate(photographed=has_photograph()).order_by("captured_at")
    own = ("id", "person", "captured_at", "photographed", "case__unread")
    step = ("step__kind", "step__reason", "step__due_on", "step__outcome")
    visits = {}
    for visit, person, at, photographed, unread, kind, reason, due_on, outcome in rows.values_list(*own, *step):
        visits[visit] = PastVisit(visit, day_of(at), photographed, unread, kind, reason, due_on, bool(outcome))
        histories[person].visits.append(visits[visit])
    finals = (
        FinalGrade.objects.filter(visit__in=visits).annotate(ungradable=has_ungradable_eye()).order_by("decided_at")
    )
    for visit, at, is_latest, is_ungradable in finals.values_list("visit", "decided_at", "latest", "ungradable"):
        graded = visits[visit]
        graded.first_graded_on = graded.first_graded_on or day_of(at)
        if is_latest and not graded.awaits_reader:
            graded.graded_on = day_of(at)
            graded.is_ungradable = is_ungradable
    readings = Reading.objects.filter(visit__in=[each.id for each in visits.values() if each.kind in REFERRALS])
    for visit, at in readings.order_by("-created_at").values_list("visit", "created_at"):
        visits[visit].first_read_on = day_of(at)


def _add_events(histories: Histories, day_of: DayOf) -> None:
    facts = Fact.objects.filter(person__in=histories, retracted_at=None).order_by("at", "recorded_at")
    for person, what, at, chosen_kind, day in facts.values_list("person", "what", "at", "chosen_kind", "day"):
        histories[person].events.append(PastEvent(what, day_of(at), chosen_kind, day))


def _add_messages(histories: Histories, day_of: DayOf) -> None:
    bookings = Booking.objects.filter(person__in=histories, day__cancelled_at=None)
    for person, at, day in bookings.values_list("person", "invited_at", "day__date"):
        if at:
            histories[person].invitations.append(Invitation(day_of(at), day))
    # Sifted here, since SQLite, given the delivery as well, would go through every notice that was ever sent.
    notices = Notice.objects.filter(person__in=histories).exclude(sent_at=None).order_by("sent_at")
    for person, topic, delivery, at in notices.values_list("person", "topic", "delivery", "sent_at"):
        if not at or delivery != Delivery.SENT:
            continue
        if topic in UNBOOKED_INVITATIONS:
            histories[person].invitations.append(Invitation(day_of(at), day_of(at)))
        elif topic in RESULTS:
            histories[person].results_sent_on.append(day_of(at))
