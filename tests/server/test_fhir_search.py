"""The FHIR R4 searches."""

import pytest
from django.test import Client
from fhir.resources.R4B.bundle import Bundle
from fhir.resources.R4B.operationoutcome import OperationOutcome
from fhirclient.models.bundle import Bundle as R4Bundle

from okulo.audit.models import Action, Event
from okulo.campaigns.models import ReadingPolicy
from okulo.people.models import Duplicate
from okulo.privacy.merging import merge
from tests.server.care import in_days, record, screened
from tests.server.staff_api import token_client
from tests.server.world import days_ago

ESI = {"name": "Esi Example", "reference": "H|17", "date_of_birth": "1961-03-25", "sex": "female"}


def resources(client, kind, **query):
    response = client.get(f"/fhir/{kind}", query)
    assert (response.status_code, response["Content-Type"]) == (200, "application/fhir+json")
    bundle = response.json()
    Bundle.model_validate(bundle)
    assert R4Bundle(bundle, strict=True).as_json() == bundle
    entries = [entry["resource"] for entry in bundle.get("entry", [])]
    assert (bundle["type"], bundle["total"]) == ("searchset", len(entries))
    return entries


def test_a_patient_is_found_by_record_number_or_code_and_leads_to_their_report_and_referral(world):
    person = screened(world, 4, identity=ESI)
    client = token_client(world)
    for identifier in ("H|17", "|H|17", "http://example.org/mrn|h|17", f"urn:uuid:{world.campaign.id}|{person.code}"):
        [patient] = resources(client, "Patient", identifier=identifier)
    assert (patient["name"], patient["gender"]) == ([{"text": "Esi Example"}], "female")
    assert resources(client, "Patient", identifier="Esi Example") == []

    subject = {"reference": f"Patient/{patient['id']}"}
    [report] = resources(client, "DiagnosticReport", patient=patient["id"])
    assert (report["status"], report["subject"]) == ("final", subject)
    assert report["result"] == [{"reference": f"#{each['id']}"} for each in report["contained"]]
    assert {each["valueCodeableConcept"]["text"] for each in report["contained"]} == {"Proliferative", "None"}
    [request] = resources(client, "ServiceRequest", patient=subject["reference"])
    assert (request["status"], request["priority"], request["subject"]) == ("active", "urgent", subject)
    assert request["occurrencePeriod"] == {"end": str(in_days(30))}
    assert "urn:uuid" not in str([report, request])
    opened = Event.objects.filter(subject=person.id, actor="north-reader").values_list("action", flat=True)
    assert (list(opened).count(Action.IDENTITY_VIEWED), list(opened).count(Action.PERSON_VIEWED)) == (4, 2)


def test_a_person_has_one_request_however_many_visits_refer_them(world):
    first = screened(world, 2, identity=ESI, captured_at=days_ago(20))
    second = screened(world, 4, identity=ESI, captured_at=days_ago(10))
    screened(world, 0, person=first.id)
    merge(world.administrator, Duplicate.objects.get())
    client = token_client(world)
    for person in (first, second):
        [request] = resources(client, "ServiceRequest", patient=person.id)
        assert (request["status"], request["intent"], request["priority"]) == ("active", "order", "urgent")
        assert len(resources(client, "DiagnosticReport", patient=person.id)) == 3

    record(world.reader, first, "step_chosen", chosen_kind="urgent", day=in_days(3))
    [retimed] = resources(client, "ServiceRequest", patient=first.id)
    assert retimed == request | {"occurrencePeriod": {"end": str(in_days(3))}}
    record(world.administrator, first, "died")
    assert resources(client, "ServiceRequest", patient=first.id) == []


def test_a_second_reader_learns_nothing_of_the_first_read(world):
    world.configure(reading_policy=ReadingPolicy.DOUBLE)
    _first, second = world.readers(2)
    visit = world.visit()
    blind = token_client(world, second)

    def answers():
        return [resources(blind, kind, patient=visit.person_id) for kind in ("DiagnosticReport", "ServiceRequest")]

    unread = answers()
    world.grade(visit, right=4, left=0)
    assert answers() == unread
    assert len(resources(token_client(world), "ServiceRequest", patient=visit.person_id)) == 1


def test_a_token_reaches_only_its_own_campaign(world, elsewhere):
    person = screened(world, identity=ESI)
    elsewhere.admit(world.reader, "coordinator")
    client = token_client(elsewhere, world.reader)
    assert resources(client, "Patient", identifier=person.code) == []
    for kind in ("DiagnosticReport", "ServiceRequest"):
        assert resources(client, kind, patient=person.id) == []


@pytest.mark.parametrize(
    ("address", "status", "code"),
    [
        ("Patient", 400, "invalid"),
        ("Patient?identifier=1&identifier=2", 400, "invalid"),
        ("ServiceRequest?patient=17", 400, "invalid"),
        ("Observation?patient=17", 404, "not-found"),
        ("DiagnosticReport", 401, "login"),
    ],
)
def test_an_error_is_an_operation_outcome(world, address, status, code):
    client = Client() if status == 401 else token_client(world)
    response = client.get(f"/fhir/{address}", headers={"Accept": "application/json"})
    assert (response.status_code, OperationOutcome.model_validate(response.json()).issue[0].code) == (status, code)
