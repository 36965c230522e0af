"""The FHIR R4 searches."""

import base64
import io

import pytest
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.test import Client
from django.utils import timezone
from pypdf import PdfReader

from okulo.audit.models import Action, Event
from okulo.campaigns.models import ReadingPolicy
from okulo.emr.models import Report
from okulo.filing.corrections import remove_picture
from okulo.people.models import Duplicate
from okulo.privacy.erasure import withdraw_consent
from okulo.privacy.merging import merge
from tests.server.care import in_days, record, screened
from tests.server.fhir import ESI, pages, resources, valid
from tests.server.staff_api import token_client
from tests.server.world import days_ago, healthy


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
    assert report["conclusion"].startswith(f"Urgent referral, due by {in_days(30)}")
    right, left = (valid(client.get(f"/fhir/{each['reference']}")) for each in report["result"])
    assert [each["valueCodeableConcept"]["text"] for each in (right, left)] == ["Proliferative", "None"]
    assert ("interpretation" in right, "interpretation" in left) == (True, False)
    assert resources(client, "Observation", patient=patient["id"], code="http://loinc.org|71491-5") == [right]
    included = resources(
        client, "DiagnosticReport", **{"patient.identifier": "H|17"}, _include="DiagnosticReport:result"
    )
    assert included == [report, right, left]
    [request] = resources(client, "ServiceRequest", patient=subject["reference"])
    assert (request["status"], request["priority"], request["subject"]) == ("active", "urgent", subject)
    assert request["occurrencePeriod"] == {"end": str(in_days(30))}
    assert "urn:uuid" not in str([report, request])
    opened = Event.objects.filter(subject=person.id, actor="north-reader").values_list("action", flat=True)
    assert (list(opened).count(Action.IDENTITY_VIEWED), list(opened).count(Action.PERSON_VIEWED)) == (4, 6)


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
    assert retimed == request | {"occurrencePeriod": {"end": str(in_days(3))}, "meta": retimed["meta"]}
    record(world.administrator, first, "died")
    assert resources(client, "ServiceRequest", patient=first.id) == []
    ended = resources(client, "ServiceRequest", _lastUpdated="gt2020")
    assert {each["id"]: each["status"] for each in ended} == {str(each.id): "revoked" for each in (first, second)}
    alias = valid(client.get(f"/fhir/Patient/{second.id}"))
    assert (alias["active"], alias["link"][0]["other"]["reference"]) == (False, f"Patient/{first.id}")
    assert valid(client.get(f"/fhir/Patient/{first.id}"))["deceasedBoolean"]


def test_a_second_reader_learns_nothing_of_the_first_read(world):
    world.configure(reading_policy=ReadingPolicy.DOUBLE)
    _first, second = world.readers(2)
    visit = world.visit()
    blind = token_client(world, second)

    def answers():
        found = [resources(blind, kind, _lastUpdated="gt2020") for kind in ("DiagnosticReport", "ServiceRequest")]
        return [[each | {"meta": None} for each in some] for some in found]

    unread = answers()
    world.grade(visit, right=4, left=0)
    assert answers() == unread
    assert len(resources(token_client(world), "ServiceRequest", patient=visit.person_id)) == 1


def test_a_token_reaches_only_its_own_campaign(world, elsewhere):
    person = screened(world, identity=ESI)
    elsewhere.admit(world.reader, "coordinator")
    client = token_client(elsewhere, world.reader)
    assert resources(client, "Patient", identifier=person.code) == []
    for kind in ("DiagnosticReport", "Observation", "ServiceRequest"):
        assert resources(client, kind, patient=person.id) == resources(client, kind) == []
    assert resources(client, "Patient") == resources(client, "Patient", name="Esi") == []


def test_the_capability_statement_needs_no_token_and_each_search_in_it_works(world):
    person = screened(world, identity=ESI)
    client = token_client(world)
    statement = valid(Client().get("/fhir/metadata"))
    values = {"identifier": "h|17", "name": "esi", "given": "esi", "family": "Example", "birthdate": "1961-03-25"}
    values |= {"gender": "female", "patient": person.id, "subject": f"Patient/{person.id}", "code": "71490-7"}
    values |= {"_lastUpdated": "gt2020", "date": str(in_days(0)), "intent": "order", "priority": "routine"}
    for described in statement["rest"][0]["resource"][:4]:
        kind = described["type"]
        first = resources(client, kind)[-1]
        own = values | {"_id": first["id"], "status": first.get("status")}
        for name in {each["name"] for each in described["searchParam"]} - {"identifier"}:
            assert first in resources(client, kind, **{name: own[name]}), (kind, name)
            wrong = "1999" if name in {"_lastUpdated", "date", "birthdate"} else "wrong"
            assert resources(client, kind, **{name: wrong}) == [], (kind, name)
    by_post = client.post("/fhir/Patient/_search", "name=Esi", "application/x-www-form-urlencoded")
    assert valid(by_post)["total"] == 1


def test_a_made_up_result_says_so(world):
    screened(world).visits.update(synthetic=True)
    found = resources(token_client(world), "DiagnosticReport", _include="DiagnosticReport:result")
    assert [each["meta"]["security"][0]["code"] for each in found] == ["HTEST"] * 3


def test_a_report_comes_with_its_pdf(world):
    visit = world.visit(["right"], identity=ESI)
    client = token_client(world)
    assert client.get(f"/fhir/Binary/{visit.id}").status_code == 404
    world.grade(visit, right={"stage": 4, "laser": True})
    [form] = valid(client.get(f"/fhir/DiagnosticReport/{visit.id}"))["presentedForm"]
    pdf = client.get(form["url"], headers={"Accept": "application/pdf"})
    [page] = PdfReader(io.BytesIO(pdf.content)).pages
    said = ("Esi Example", "H|17", "Urgent referral", "Proliferative", "Laser scars", "Not photographed")
    assert ([each for each in said if each not in page.extract_text()], len(page.images)) == ([], 1)
    wrapped = valid(client.get(form["url"], headers={"Accept": "application/fhir+json"}))
    assert base64.b64decode(wrapped["data"]).startswith(b"%PDF")


def test_pages_lose_nothing_when_a_record_changes_between_them(world):
    visits = [screened(world, 0, identity={"name": name}).visits.get() for name in ("Ama", "Kofi", "Yaw")]
    Report.objects.update(updated_at=days_ago(1))
    client = token_client(world)
    every = [each["id"] for each in resources(client, "Observation")]
    for sort in ("_lastUpdated", "-_lastUpdated", "-date"):
        paged = list(pages(client, "Observation", _count=5, _sort=sort))
        assert ([len(page) for page in paged], {each["id"] for page in paged for each in page}) == ([5, 1], set(every))

    reading = pages(client, "Observation", _count=1)
    [first] = next(reading)
    [changed] = [visit for visit in visits if first["id"].startswith(str(visit.id))]
    world.grade(changed, reason="Missed", right=3, left=0)
    assert [each["id"] for page in reading for each in page] == [*every[2:], *every[:2]]


def test_last_updated_gives_what_has_changed_and_nothing_else(world):
    visit = world.visit(identity=ESI)
    world.grade(visit, right=3, left=0)
    client = token_client(world)

    def after(change, kind="DiagnosticReport"):
        since = timezone.now().isoformat()
        change()
        return [each.get("status") for each in resources(client, kind, _lastUpdated=f"gt{since}")]

    assert after(lambda: record(world.administrator, visit.person, "not_reached")) == []
    assert after(lambda: world.grade(visit, reason="Worse", right=4, left=0)) == ["amended"]
    assert after(lambda: world.put_capture(visit.id, "left", healthy()), "Observation") == ["entered-in-error"] * 2
    assert resources(client, "Observation") == []
    gone = after(lambda: [remove_picture(world.reader, each) for each in visit.captures.all()])
    assert (gone, resources(client, "DiagnosticReport")) == (["entered-in-error"], [])
    assert after(lambda: withdraw_consent(world.administrator, visit.person), "Patient") == []
    assert resources(client, "DiagnosticReport", _lastUpdated="gt2020") == []


def test_an_upgrade_gives_earlier_visits_their_reports_and_amends_none(world):
    visit = screened(world, identity=ESI).visits.get()
    world.visit()
    Report.objects.all().delete()
    [fill] = MigrationLoader(None).get_migration("emr", "0002_reports_of_earlier_visits").operations[0].sql
    connection.cursor().execute(fill)
    client = token_client(world)
    before = resources(client, "DiagnosticReport")
    assert [each["status"] for each in before] == ["final", "registered"]
    record(world.administrator, visit.person, "reached")
    assert resources(client, "DiagnosticReport") == before


@pytest.mark.parametrize(
    ("address", "status", "code"),
    [
        ("Patient?identifier=", 400, "invalid"),
        ("Patient?mrn=17", 400, "invalid"),
        ("Patient?_lastUpdated=gt2026-13", 400, "invalid"),
        ("Patient?_cursor=1", 400, "invalid"),
        ("Patient/17", 404, "not-found"),
        ("Encounter?patient=17", 404, "not-found"),
        ("DiagnosticReport", 401, "login"),
    ],
)
def test_an_error_is_an_operation_outcome(world, address, status, code):
    client = Client() if status == 401 else token_client(world)
    response = client.get(f"/fhir/{address}", headers={"Accept": "application/json"})
    assert valid(response, status)["issue"][0]["code"] == code
