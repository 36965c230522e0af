"""Describes people, reports and requests as the resources of the FHIR API.

A Patient has the person's id, and so has the ServiceRequest for their next step. A DiagnosticReport and its PDF have
the visit's id, and an Observation has that and the eye.
"""

from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from okulo.accounts.models import User
from okulo.care.models import NextStep, VisitStep
from okulo.clinical.person_status import PersonStatus
from okulo.clinical.record import DEPARTURES
from okulo.clinical.steps import GRADED_KINDS, Kind
from okulo.emr.models import RecordNumbering, Report, ReportStatus
from okulo.emr.orders import Order, orders_of
from okulo.emr.results import Result, results_of
from okulo.exchange import fhir
from okulo.exchange.fhir import Resource, concept, new_resource, without_blanks
from okulo.people.identity import readable_identity
from okulo.people.models import Person
from okulo.people.phones import phones_of

CATEGORY = concept("Imaging", ("http://terminology.hl7.org/CodeSystem/observation-category", "imaging"))
WITHDRAWN = "The earlier result is withdrawn. This is not a normal result."
# A request that has given way to one of these was carried out.
CARRIED_OUT = (Kind.AWAITING_GRADE, Kind.HOSPITAL_CARE)


def _common(person_id: UUID, updated_at: datetime, result: Result | None = None) -> Resource:
    marks = fhir.marks_of(result.visit) if result else {}
    return {"meta": {"lastUpdated": updated_at.isoformat(), **marks}, "subject": {"reference": f"Patient/{person_id}"}}


def patients(people: Sequence[Person]) -> list[Resource]:
    """Describes people of one campaign. The caller records whom it shows."""
    system = RecordNumbering.system_of(people[0].campaign_id) if people else ""
    return [_patient(person, system) for person in people]


def _patient(person: Person, system: str) -> Resource:
    identity = {} if person.merged_into_id else readable_identity(person)
    contacts = [{"system": "phone", "value": phone} for phone in phones_of(identity)]
    if identity.get("email"):
        contacts.append({"system": "email", "value": identity["email"]})
    patient = new_resource(
        "Patient",
        person.id,
        meta={"lastUpdated": person.updated_at.isoformat()},
        **fhir.who_is(person.campaign_id, person.code, identity, system),
        gender=identity.get("sex"),
        telecom=contacts,
        address=[{"text": identity["village"]}] if identity.get("village") else None,
        deceasedBoolean=person.status == PersonStatus.DIED,
    )
    if person.merged_into_id:
        patient["link"] = [{"other": {"reference": f"Patient/{person.merged_into_id}"}, "type": "replaced-by"}]
    return without_blanks(patient) | {"active": not person.merged_into_id and person.status not in DEPARTURES}


def diagnostic_reports(reports: Sequence[Report], base_url: str) -> list[Resource]:
    results = results_of(reports)
    return [_diagnostic_report(report, results.get(report.id), base_url) for report in reports]


def _diagnostic_report(report: Report, result: Result | None, base_url: str) -> Resource:
    resource = new_resource(
        "DiagnosticReport",
        report.id,
        **_common(report.person_id, report.updated_at, result),
        # It may have gone back to a reader since the row was read.
        status=report.status if result or not report.is_issued else ReportStatus.REGISTERED,
        category=[CATEGORY],
        code=concept(fhir.SCREENING),
        effectiveDateTime=report.captured_at.isoformat(),
        conclusion=WITHDRAWN if report.version else None,
    )
    if result:
        resource |= {
            "issued": report.updated_at.isoformat(),
            "basedOn": [{"reference": f"ServiceRequest/{order.fact.id}"} for order in result.orders],
            "result": [{"reference": f"Observation/{report.id}-{eye}"} for eye in result.grades],
            "conclusion": result.conclusion,
            "conclusionCode": fhir.diagnoses(result.final),
            "presentedForm": [
                {"contentType": "application/pdf", "url": f"{base_url}Binary/{report.id}", "title": fhir.SCREENING}
            ],
        }
    return without_blanks(resource)


def observations(reports: Sequence[Report]) -> list[list[Resource]]:
    """Gives each report's observations. An eye that an earlier version graded, and this one doesn't, is an error."""
    results = results_of(reports)
    return [_observations(report, results.get(report.id)) for report in reports]


def _observations(report: Report, result: Result | None) -> list[Resource]:
    grades = result.grades if result else {}
    found = []
    for eye in dict.fromkeys([*grades, *report.eyes]):
        if result and eye in grades:
            resource = fhir.observation(result.final, grades[eye]) | {"status": report.status}
        else:
            resource = {"resourceType": "Observation", "status": "entered-in-error", "code": fhir.severity_of(eye)}
        resource |= {
            "id": f"{report.id}-{eye}",
            "category": [CATEGORY],
            **_common(report.person_id, report.updated_at, result),
        }
        found.append(without_blanks(resource))
    return found


def service_requests(user: User, people: Sequence[Person]) -> list[list[Resource]]:
    """Gives each person's one request for their next step, and then the screenings that were ordered for them."""
    steps = NextStep.objects.filter(person__in=people).visible_to(user).select_related("facility").in_bulk()
    had_one = set(
        Person.objects.filter(id__in=[each.id for each in people], step_changes__isnull=False).values_list(
            "id", flat=True
        )
    )
    orders = orders_of([person.id for person in people])
    found = []
    for person in people:
        step = steps.get(person.id)
        has_one = person.last_visit_at or person.id in had_one or (step and step.kind in GRADED_KINDS)
        own = [_next_step_request(person, step)] if has_one else []
        found.append(own + [order_request(order, person) for order in orders if order.fact.person_id == person.id])
    return found


def _next_step_request(person: Person, step: NextStep | None) -> Resource:
    common = _common(person.id, person.updated_at)
    if step and step.kind in GRADED_KINDS:
        decided = {name: getattr(step, name) for name in ("kind", "reason", "due_on", "facility")}
        request = fhir.service_request(VisitStep(id=person.id, created_at=step.since, **decided))
        return without_blanks(request | common)
    # A step that is hidden from a second reader must look like any other that awaits a grade.
    was_carried_out = step.kind in CARRIED_OUT if step else not person.merged_into_id
    status = "completed" if was_carried_out else "revoked"
    return new_resource("ServiceRequest", person.id, **common, status=status, intent="plan", code=concept("Next step"))


def order_request(order: Order, person: Person) -> Resource:
    system, number = order.identifier
    request = new_resource(
        "ServiceRequest",
        order.fact.id,
        **_common(person.id, person.updated_at),
        identifier=[without_blanks({"system": system, "value": number})] if number else None,
        status=order.status,
        intent="order",
        code=concept(fhir.SCREENING),
        occurrencePeriod={"end": str(order.fact.day)},
        authoredOn=order.fact.at.isoformat(),
    )
    return without_blanks(request)
