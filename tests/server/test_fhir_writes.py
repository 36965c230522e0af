"""A medical record registers a patient and orders a screening."""

import pytest

from okulo.care.models import Notice
from okulo.people.models import Duplicate, Person
from okulo.privacy.erasure import withdraw_consent
from tests.server.care import in_days, record, screened, step_of
from tests.server.fhir import ESI, resources, send, valid
from tests.server.recall import registered, to_ring_for
from tests.server.staff_api import token_client
from tests.server.world import days_ago

MRN = "http://example.org/mrn"
NATIONAL_ID = {"system": "http://example.org/national", "value": "555"}
PATIENT = {
    "resourceType": "Patient",
    "identifier": [{"system": MRN, "value": "H|17"}],
    "name": [{"use": "maiden", "family": "Sample"}, {"family": "Example", "given": ["Esi"]}],
    "gender": "female",
    "birthDate": "1961-03-25",
    "telecom": [{"system": "phone", "value": "+233205550147"}, {"system": "email", "value": "none"}],
}


def order_for(person, number="A1", **more):
    identifiers = [{"system": "http://example.org/orders", "value": number}] if number else []
    subject = {"reference": f"Patient/{person.id}"}
    order = {"resourceType": "ServiceRequest", "status": "active", "intent": "order", "identifier": identifiers}
    return order | {"subject": subject} | more


def test_a_patient_is_registered_once_and_corrected(world):
    client = token_client(world)
    response = send(client, PATIENT)
    created = valid(response, 201)
    assert valid(client.get(response["Location"])) == created == valid(send(client, PATIENT))
    person = Person.objects.get()
    assert (created["name"], person.unseal_json("identity")["unchecked"]) == (
        [{"text": "Esi Example"}],
        {"email": "none"},
    )
    assert to_ring_for(world, person) == {"first"}

    stranger = PATIENT | {"name": [{"text": "Kofi Sample"}]}
    assert valid(send(client, stranger), 409)["issue"][0]["code"] == "conflict"
    corrected = valid(send(client, created | {"birthDate": "1962-03-25"}, "put"))
    assert (corrected["birthDate"], Person.objects.count()) == ("1962-03-25", 1)


def test_a_likely_double_is_flagged_and_someone_who_withdrew_is_not_registered_again(world):
    registered(world, "Esi Example", date_of_birth="1961-03-25")
    client = token_client(world)
    created = valid(send(client, PATIENT), 201)
    assert str(Duplicate.objects.get().later_id) == created["id"]
    withdraw_consent(world.administrator, Person.objects.get(id=created["id"]))
    assert "withdrew" in valid(send(client, PATIENT), 409)["issue"][0]["details"]["text"]


def test_the_record_number_is_told_from_other_identifiers_by_its_system(world):
    client = token_client(world)
    with_both = PATIENT | {"identifier": [NATIONAL_ID, *PATIENT["identifier"]]}
    valid(send(client, with_both), 400)
    world.admin.post(world.url("medical-record/"), {"system": MRN})
    created = valid(send(client, with_both), 201)
    assert (created["identifier"][1]["system"], created["identifier"][1]["value"]) == (MRN, "H|17")
    assert resources(client, "Patient", identifier=f"{MRN}|H\\|17") == [created]
    assert resources(client, "Patient", identifier=f"{NATIONAL_ID['system']}|H|17") == []


@pytest.mark.parametrize(
    "change",
    [{"identifier": []}, {"name": []}, {"birthDate": "1961-02-30"}, {"birthDate": "2999"}, {"deceasedBoolean": True}],
)
def test_a_patient_who_cannot_be_right_is_refused(world, change):
    valid(send(token_client(world), PATIENT | change), 400)
    assert not Person.objects.exists()


def test_an_order_makes_someone_due_and_the_next_report_answers_it(world, texts):
    person = screened(world, 0, identity=ESI, captured_at=days_ago(100))
    record(world.administrator, person, "reached")
    recall = step_of(person).due_on
    client = token_client(world)
    placed = valid(send(client, order_for(person)), 201)
    assert valid(send(client, order_for(person))) == placed == valid(send(client, order_for(person, "")))
    assert (step_of(person).due_on, person.facts.filter(what="ordered").count()) == (in_days(0), 1)

    assert valid(send(client, placed | {"status": "revoked"}, "put"))["status"] == "revoked"
    assert step_of(person).due_on == recall
    assert not Notice.objects.filter(topic="result_changed").exists()

    by_number = {"subject": {"identifier": {"value": "H|17"}}, "occurrenceDateTime": str(in_days(9))}
    placed = valid(send(client, order_for(person, "A2") | by_number), 201)
    assert step_of(person).due_on == in_days(9)
    screened(world, 0, person=person.id)
    [answered] = resources(client, "ServiceRequest", identifier="http://example.org/orders|A2")
    newest, older = resources(client, "DiagnosticReport", patient=person.id)
    assert (answered["status"], newest["basedOn"]) == ("completed", [{"reference": f"ServiceRequest/{placed['id']}"}])
    assert ("basedOn" in older, step_of(person).due_on > in_days(300)) == (False, True)
    valid(send(client, placed | {"status": "revoked"}, "put"), 409)


def test_an_order_lowers_no_referral_and_needs_a_patient_in_the_programme(world):
    person = screened(world, 4, identity=ESI, captured_at=days_ago(5))
    before = step_of(person).decision
    client = token_client(world)
    valid(send(client, order_for(person)), 201)
    assert step_of(person).decision == before
    other = registered(world)
    valid(send(client, order_for(other)), 409)
    record(world.administrator, other, "died")
    valid(send(client, order_for(other, "A2")), 409)
    valid(send(client, order_for(other, "A2", subject={"reference": "Patient/17"})), 400)
