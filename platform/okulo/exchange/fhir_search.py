"""The FHIR R4 resources that searches find: patients, their reports, and the request for their next step."""

from typing import Any
from uuid import UUID, uuid5

from django.db.models import Q
from django.utils import translation

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.care.models import VisitStep
from okulo.care.shown_steps import step_shown_to
from okulo.clinical.steps import GRADED_KINDS
from okulo.exchange.fhir import Resource, new_resource, service_request, visit_bundle, without_blanks
from okulo.people import matching
from okulo.people.identity import birth_of, match_keys, open_identity
from okulo.people.models import Person
from okulo.screening.models import Visit


def find_patients(user: User, campaign_id: UUID, identifier: str) -> list[Resource]:
    """Finds people by record number or code, given alone or as `system|value`.

    Okulo doesn't know the system that a hospital's record numbers belong to, so any will do.
    """
    condition = Q(pk__in=[])
    # A record number may hold a bar of its own.
    for value in {identifier, identifier.split("|", 1)[-1]}:
        keys = match_keys(campaign_id, {"reference": value})
        condition |= matching.with_code(value) | matching.with_keys(keys, "reference_key")
    people = [person for person in matching.people_matching(campaign_id, condition) if not person.erased_at]
    return [_patient(person, open_identity(user, person)) for person in people]


def _patient(person: Person, identity: dict[str, Any]) -> Resource:
    """Describes a person under their own id, by which the other searches name them."""
    identifiers = [{"system": f"urn:uuid:{person.campaign_id}", "value": person.code}]
    if identity.get("reference"):
        identifiers.append({"value": identity["reference"]})
    patient = new_resource(
        "Patient",
        person.id,
        identifier=identifiers,
        name=[{"text": identity["name"]}] if identity.get("name") else None,
        gender=identity.get("sex"),
        birthDate=birth_of(identity),
    )
    return without_blanks(patient)


def find_reports(user: User, campaign_id: UUID, person_id: UUID) -> list[Resource]:
    """Gives a report for each of a person's visits, newest first. One with no final grade holds no findings."""
    person = _open_record(user, campaign_id, person_id)
    if person is None:
        return []
    visits = person.visits.filter(erased=False).select_related("case", "step__facility").order_by("-captured_at")
    return [_report(visit) for visit in visits.prefetch_related("captures", "final_grades__reading__eyes")]


def _report(visit: Visit) -> Resource:
    """Takes the report from a visit's bundle, and puts its observations inside it, since they have no address."""
    about = {"subject": _subject(visit.person_id)}
    resources = [entry["resource"] for entry in visit_bundle(visit, with_images=False)["entry"]]
    [report] = [each for each in resources if each["resourceType"] == "DiagnosticReport"]
    observations = [each | about for each in resources if each["resourceType"] == "Observation"]
    links = {
        "contained": observations,
        "result": [{"reference": f"#{each['id']}"} for each in observations],
        "media": None,
    }
    return without_blanks(report | about | links)


@translation.override("en")
def find_requests(user: User, campaign_id: UUID, person_id: UUID) -> list[Resource]:
    """Gives a person's next step as their one request, if it is a referral, a retake or a recall."""
    person = _open_record(user, campaign_id, person_id)
    step = step_shown_to(user, person) if person else None
    if step is None or step.kind not in GRADED_KINDS:
        return []
    # Where a visit led to it, it is the same request as in that visit's bundle.
    of_visit = VisitStep.objects.filter(visit=step.visit_id).first()
    as_request = VisitStep(
        id=of_visit.id if of_visit else uuid5(step.person_id, f"request {step.since.isoformat()}"),
        created_at=of_visit.created_at if of_visit else step.since,
        kind=step.kind,
        reason=step.reason,
        due_on=step.due_on,
        facility=step.facility,
    )
    return [without_blanks(service_request(as_request) | {"subject": _subject(step.person_id)})]


def _open_record(user: User, campaign_id: UUID, person_id: UUID) -> Person | None:
    """Finds whoever an id now stands for, and records that their record was read."""
    require(user, Ability.follow_up, campaign_id)
    person = next(iter(matching.people_matching(campaign_id, Q(id=person_id))), None)
    if person:
        log.record(Action.PERSON_VIEWED, user, campaign_id, person.id, "fhir")
    return person


def _subject(person_id: UUID) -> Resource:
    return {"reference": f"Patient/{person_id}"}
