"""Reading people's records out of the database, in the form that the clinical rules take."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from uuid import UUID

from django.db.models import F
from django.utils import timezone

from okulo.campaigns.protocols import present_protocol, protocol_of
from okulo.care.models import Fact
from okulo.clinical.next_step import Plan, plan_care
from okulo.clinical.reasons import DOCTORS_CHOICE
from okulo.clinical.record import Event, Happening, Read, Record, Screening
from okulo.clinical.schemes import REASONS
from okulo.clinical.steps import Kind
from okulo.grading.models import Reading, ReadingType
from okulo.people.models import Merge, Person
from okulo.screening.context import circumstances_of
from okulo.screening.models import Capture, Visit


@dataclass
class Chart:
    """A person, with the rows that make up their record."""

    person: Person
    visits: dict[UUID, Visit] = field(default_factory=dict)
    readings: dict[UUID, list[Reading]] = field(default_factory=lambda: defaultdict(list))
    last_pictures_at: dict[UUID, dict[str, datetime]] = field(default_factory=lambda: defaultdict(dict))
    facts: list[Fact] = field(default_factory=list)
    merges: list[Merge] = field(default_factory=list)

    def record(self) -> Record:
        person = self.person
        events = [replace(event_of(fact), unseen_visits=self._unseen_by(fact)) for fact in self.facts]
        if person.erased_at:
            erased_on = timezone.localdate(person.erased_at)
            events.append(Event(Happening.WITHDRAWN, person.erased_at, erased_on, person.erased_at))
        screenings = [self._screening(visit) for visit in self.visits.values()]
        return Record(timezone.localdate(person.created_at), screenings, events, person.last_screened_on)

    def plan(self) -> Plan:
        return plan_care(self.record(), present_protocol(self.person.campaign))

    def awaits_second_read(self, visit_id: UUID) -> bool:
        """Says whether a visit has been read as it now is, and has no final grade yet."""
        case = self.visits[visit_id].case
        return case.unread and any(reading.revision == case.revision for reading in self.readings[visit_id])

    def _unseen_by(self, fact: Fact) -> frozenset[UUID]:
        """Gives the visits that were someone else's, or on the other side of a merge, when a fact was recorded."""
        apart = [str(each.id) for each in self.visits.values() if each.moved_at and each.moved_at > fact.recorded_at]
        for merge in self.merges:
            if str(fact.id) in merge.had:
                apart += merge.brought
            elif str(fact.id) in merge.brought:
                apart += merge.had
        return frozenset(visit for visit in self.visits if str(visit) in apart)

    def _screening(self, visit: Visit) -> Screening:
        reads = [_read_of(reading, visit.campaign_id) for reading in self.readings[visit.id]]
        last_pictures_at = self.last_pictures_at[visit.id]
        return Screening(
            visit.id, visit.captured_at, circumstances_of(visit), reads, visit.case.unread, last_pictures_at
        )


def charts_of(people: Sequence[Person]) -> list[Chart]:
    """Loads the records of any number of people in a few queries. Erased visits and retracted facts are left out."""
    charts = {person.id: Chart(person) for person in people}
    visits = Visit.objects.filter(person__in=people, erased=False).select_related("case", "step", "site__facility")
    owners = {}
    for visit in visits:
        owners[visit.id] = charts[visit.person_id]
        owners[visit.id].visits[visit.id] = visit
    for visit_id, eye, at in Capture.objects.filter(visit__in=list(owners)).values_list("visit", "eye", "received_at"):
        # Captures come in the order of their arrival.
        owners[visit_id].last_pictures_at[visit_id][eye] = at
    readings = Reading.objects.filter(visit__in=list(owners)).select_related("final", "amendment")
    for reading in readings.defer("sealed_remarks").prefetch_related("eyes"):
        owners[reading.visit_id].readings[reading.visit_id].append(reading)
    for fact in Fact.objects.filter(person__in=people, retracted_at=None).defer("sealed_note"):
        charts[fact.person_id].facts.append(fact)
    with_facts = [chart.person for chart in charts.values() if chart.facts]
    for merge in Merge.objects.filter(alias__merged_into__in=with_facts).annotate(person=F("alias__merged_into")):
        charts[merge.person].merges.append(merge)
    return list(charts.values())


def chart_of(person: Person) -> Chart:
    return charts_of([person])[0]


def event_of(fact: Fact) -> Event:
    return Event(
        what=Happening(fact.what),
        at=fact.at,
        on=timezone.localdate(fact.at),
        recorded_at=fact.recorded_at,
        by_doctor=fact.by_doctor,
        day=fact.day,
        chosen_kind=Kind(fact.chosen_kind) if fact.chosen_kind else None,
        chosen_reason=REASONS.get(fact.chosen_reason, DOCTORS_CHOICE),
        facility=fact.facility_id,
        owner=fact.owner_id,
        acuities=fact.acuities,
    )


def _read_of(reading: Reading, campaign_id: UUID) -> Read:
    return Read(
        at=reading.created_at,
        revision=reading.revision,
        eyes=reading.findings(),
        protocol=protocol_of(campaign_id, reading.protocol_version),
        by_doctor=reading.by_doctor,
        is_final=hasattr(reading, "final"),
        is_ruling=reading.type == ReadingType.ADJUDICATION or reading.amends_id is not None,
        is_amended=hasattr(reading, "amendment"),
    )
