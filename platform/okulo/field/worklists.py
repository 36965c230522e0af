"""The people whom one field worker may know: those of their screening days, their own visits and their own steps."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import batched
from uuid import UUID, uuid4

from django.db.models import Q
from django.utils import timezone

from okulo.campaigns.models import Device
from okulo.campaigns.protocols import present_protocol
from okulo.care.models import NextStep
from okulo.care.records import Chart, charts_of
from okulo.clinical.next_step import plan_care
from okulo.clinical.progress import Status
from okulo.clinical.record import Screening
from okulo.clinical.rules import Circumstances
from okulo.clinical.steps import REFERRALS, Kind
from okulo.field.retakes import Retake, retake_of
from okulo.people import name_lists
from okulo.people.identity import Identity
from okulo.people.models import Person
from okulo.screening.models import Booking, Consent, ScreeningDay, Visit

LIFETIME = timedelta(hours=72)
DAYS_BEHIND = timedelta(days=1)
DAYS_AHEAD = timedelta(days=7)
RECENT_VISITS = timedelta(days=30)
MOST_PEOPLE = 5000
BATCH = 500
TO_PURSUE = (*REFERRALS, Kind.RETAKE)
NEEDS_NO_CALL = (Status.BOOKED, Status.ATTENDED, Status.SET_ASIDE)


@dataclass(frozen=True)
class Entry:
    """One person on a worker's list."""

    person: Person
    aliases: Sequence[UUID]
    # None unless names were asked for.
    identity: Identity | None
    day: UUID | None
    must_contact: bool
    last_graded: Visit | None
    retake: Retake | None
    # What their record adds to the circumstances of a visit made now.
    history: Circumstances
    own_visits: Sequence[UUID]


@dataclass(frozen=True)
class Worklist:
    """All that a phone needs in order to know its people offline, until it expires."""

    expires_at: datetime
    days: Sequence[ScreeningDay]
    people: Sequence[Entry]
    # Whether more people belong on it than it holds.
    more: bool


def worklist_of(device: Device, *, with_names: bool) -> Worklist:
    """Gathers the list of a device's worker, those to be contacted first. Each name that it gives is audited."""
    today = timezone.localdate()
    staffed = ScreeningDay.objects.filter(campaign=device.campaign_id, staff=device.user_id, cancelled_at=None)
    near = staffed.filter(date__range=(today - DAYS_BEHIND, today + DAYS_AHEAD))
    days = list(near.select_related("site").order_by("date", "opens_at"))
    bookings = Booking.objects.holding_a_place().filter(day__in=days).order_by("day__date")
    booked = dict(bookings.values_list("person", "day"))
    pursued = _to_pursue(device)
    # A worker who also owns a whole campaign's steps must still get the people of their own days.
    ids = list(dict.fromkeys([*pursued[: MOST_PEOPLE // 2], *booked, *_seen_lately(device), *pursued]))
    entries = [
        entry
        for batch in batched(ids[:MOST_PEOPLE], BATCH, strict=False)
        for entry in _entries(device, batch, booked, with_names=with_names)
    ]
    entries.sort(key=lambda each: not each.must_contact)
    return Worklist(timezone.now() + LIFETIME, days, entries, more=len(ids) > MOST_PEOPLE)


def _own_visits(device: Device) -> Q:
    """Matches the visits at which the worker met the person. Someone else's files that they sent are not among them."""
    return Q(worker=device.user_id, campaign=device.campaign_id, consent=Consent.GIVEN, erased=False)


def _to_pursue(device: Device) -> list[UUID]:
    """Lists, most pressing first, those with an open step that this worker's visit led to or that they were given."""
    steps = NextStep.objects.filter(campaign=device.campaign_id, kind__in=(*TO_PURSUE, Kind.AWAITING_GRADE))
    columns = ("kind", "due_on", "person")
    met = steps.filter(visit__in=Visit.objects.filter(_own_visits(device))).values_list(*columns)
    given = steps.filter(owner=device.user_id).values_list(*columns)
    rows = sorted({*met, *given}, key=lambda row: (Kind(row[0]) not in TO_PURSUE, Kind(row[0]).rank, row[1]))
    return [person for _kind, _due_on, person in rows]


def _seen_lately(device: Device) -> list[UUID]:
    is_open = Q(finished=False) | Q(case__unread=True)
    # A result that came late is news for as long as an early one.
    since = timezone.now() - RECENT_VISITS
    is_recent = Q(captured_at__gte=since) | Q(step__created_at__gte=since)
    visits = Visit.objects.filter(_own_visits(device), is_open | is_recent).order_by("-captured_at")
    return list(visits.values_list("person", flat=True))


def _entries(device: Device, ids: Sequence[UUID], booked: dict[UUID, UUID], *, with_names: bool) -> Iterator[Entry]:
    found = Person.objects.filter(id__in=ids, erased_at=None).select_related("next_step__facility").in_bulk()
    people = [found[each] for each in ids if each in found]
    for person in people:
        person.campaign = device.campaign
    aliases = defaultdict(list)
    for alias, kept in Person.objects.filter(merged_into__in=ids).values_list("id", "merged_into"):
        aliases[kept].append(alias)
    identities = name_lists.open_for_screen(device.user, people, f"list on device {device.id}") if with_names else {}
    for chart in charts_of(people):
        person = chart.person
        visits = sorted(chart.visits.values(), key=lambda each: each.captured_at, reverse=True)
        retake = retake_of(chart)
        yield Entry(
            person=person,
            aliases=aliases[person.id],
            identity=identities.get(person.id),
            day=booked.get(person.id),
            must_contact=_must_contact(device, chart, retake),
            last_graded=next((each for each in visits if hasattr(each, "step")), None),
            retake=retake,
            history=_history_of(chart),
            own_visits=[each.id for each in visits if each.worker_id == device.user_id],
        )


def _must_contact(device: Device, chart: Chart, retake: Retake | None) -> bool:
    step = chart.person.next_step
    visit = retake.visit if retake else step.visit_id and chart.visits[step.visit_id]
    is_theirs = device.user_id in {step.owner_id, visit and visit.worker_id}
    return is_theirs and bool(step.is_referral or retake) and step.status not in NEEDS_NO_CALL


def _history_of(chart: Chart) -> Circumstances:
    """Asks the rules what they would know at a visit made now."""
    visit = Screening(uuid4(), timezone.now(), Circumstances(timezone.localdate()))
    record = chart.record()
    record = replace(record, screenings=[*record.screenings, visit])
    return plan_care(record, present_protocol(chart.person.campaign)).circumstances[visit.id]
