"""A script runs a programme with staff tokens."""

import io
import uuid
import zipfile

import pytest

from okulo.audit.models import Action, Event
from okulo.campaigns import members
from okulo.campaigns.models import ReadingPolicy, Role, Scope
from okulo.people.models import Person
from tests.server.care import in_days, screened, step_of
from tests.server.recall import plan, registered
from tests.server.staff_api import bearer, send_grades, token_client
from tests.server.world import content_of, days_ago

ESI = {"name": "Esi Example", "reference": "H-17", "date_of_birth": "1961-03-25", "phone": "+233205550147"}


def script(client):
    def call(method, path, expected=200, /, **given):
        if method == "get":
            response = client.get(f"/api/v1/{path}", given)
        else:
            response = getattr(client, method)(f"/api/v1/{path}", given, "application/json")
        assert response.status_code == expected, response.text
        return response.json() if response.get("Content-Type") == "application/json" else response

    return call


@pytest.fixture
def administrator(world):
    return script(token_client(world, world.administrator))


def test_a_person_is_added_once_corrected_merged_and_erased(world, administrator):
    ticket = uuid.uuid4()
    esi = administrator("post", "people/", 201, ticket=ticket, **ESI)
    assert administrator("post", "people/", 201, ticket=ticket, **ESI) == esi
    assert administrator("post", "people/", 409, **ESI)["known"] == [esi["id"]]
    assert "Phone" in administrator("post", "people/", 400, name="Kofi Sample", phone="12")["message"]
    changed = administrator("patch", f"people/{esi['id']}/", phone=None, year_of_birth=1962)
    assert changed["details"] == {"name": "Esi Example", "reference": "H-17", "year_of_birth": 1962}

    double = administrator("post", "people/", 201, name="Esi Example", village="Sampleton", anyway=True)
    pair = administrator("post", "duplicates/", first=double["id"], second=esi["id"])
    assert administrator("get", "duplicates/")["results"] == [pair]
    kept = administrator("post", f"duplicates/{pair['id']}/", same_person=True)
    assert (kept["id"], kept["details"]["village"]) == (esi["id"], "Sampleton")
    assert administrator("post", f"people/{esi['id']}/undo-merge/")["id"] == double["id"]

    copy = zipfile.ZipFile(io.BytesIO(content_of(administrator("post", f"people/{esi['id']}/copy/"))))
    assert b"H-17" in copy.read("record.json")
    administrator("post", f"people/{esi['id']}/erase/", 400, code=double["code"])
    administrator("post", f"people/{esi['id']}/erase/", 204, code=esi["code"])
    assert administrator("get", f"people/{esi['id']}/")["details"] == {}


def test_a_day_is_planned_filled_and_rung_round(world, administrator):
    site = uuid.uuid4()
    administrator("put", f"campaign/sites/{site}/", name="Market clinic", facility=world.facility.id)
    person = registered(world, **ESI)
    details = {"site": site, "date": in_days(0), "places": 5, "staff": [world.worker.username]}
    day = f"days/{administrator('post', 'days/', 201, **details)['id']}/"
    administrator("post", "days/", 400, **details)
    [due] = administrator("get", f"{day}fill/")
    assert administrator("post", f"{day}fill/", people=[due["person"]["id"]])["tally"]["untold"] == 1

    [to_ring] = administrator("get", "calls/", list="invite")["results"]
    assert to_ring["person"]["phones"] == [ESI["phone"]]
    administrator("patch", day, opens_at="09:00")
    administrator("post", f"people/{person.id}/calls/", 409, outcome="reached", version=to_ring["version"])
    made = administrator("post", f"people/{person.id}/calls/", outcome="reached")
    assert administrator("get", "calls/")["results"] == []
    administrator("post", f"facts/{made['fact']}/retract/", why="Wrong number")
    assert administrator("get", "days/")["results"][0]["tally"]["untold"] == 1

    for action, state in [("arrive", "attended"), ("undo_arrival", "booked"), ("cancel", "cancelled")]:
        [booking] = administrator("post", f"{day}bookings/", person=person.id, action=action)["bookings"]
        assert booking["state"] == state
    assert [administrator("post", day + each)["cancelled"] for each in ("cancel/", "restore/")] == [True, False]
    assert administrator("get", day)["staff"] == [world.worker.username]
    assert Event.objects.filter(action=Action.NAME_LISTED, subject=person.id).exists()


def test_a_hospital_books_and_reports_on_its_referral(world, administrator):
    person = screened(world, 4, identity=ESI, captured_at=days_ago(20))
    screened(world, 0, identity={"name": "Well Sample"})
    nurse = members.add_member(world.administrator, world.campaign, "nurse", Role.HOSPITAL_STAFF, world.facility)
    hospital = script(token_client(world, nurse))
    [referral] = hospital("get", "next-steps/", list="to-book")["results"]
    assert (referral["person"]["name"], referral["next_step"]["kind"]) == ("Esi Example", "urgent")
    hospital("get", "next-steps/", 400, list="recalls")
    care = f"people/{person.id}/care/"
    [visit] = hospital("get", care)["referred_visits"]
    assert visit["eyes"]["right"]["stage"] == 4
    picture = f"pictures/{next(iter(visit['pictures']))}/referred/"
    assert hospital("get", picture).content.startswith(b"\xff\xd8")
    other = world.campaign.facility_set.create(name="Other clinic")
    outsider = members.add_member(world.administrator, world.campaign, "other-nurse", Role.HOSPITAL_STAFF, other)
    script(token_client(world, outsider))("get", picture, 404, slice="wrong")

    booking = {"id": uuid.uuid4(), "what": "booked", "day": in_days(40)}
    assert hospital("post", care, **booking) == hospital("post", care, **booking)
    late = administrator("get", "failsafe/", list="not-attended")
    assert ([each["person"]["id"] for each in late["results"]], "not-attended" in late["not_empty"]) == (
        [str(person.id)],
        True,
    )
    hospital("post", f"facts/{booking['id']}/correct/", what="booked", day=in_days(0), why="Mistyped")
    hospital("post", care, 403, what="died", note="Told so")
    hospital("post", care, 400, what="treated", right={"stage": 4, "odema": True})
    eye = {"stage": 4, "oedema": False, "acuity": "6/18", "treatments": ["panretinal_laser"]}
    treated = hospital("post", care, what="treated", right=eye, left={"stage": None})
    assert treated["history"][0]["eyes"]["right"]["treatments"] == ["panretinal_laser"]
    assert (step_of(person).kind, len(treated["history"])) == ("hospital_care", 3)
    assert content_of(administrator("post", f"people/{person.id}/letters/", to="doctor")).startswith(b"%PDF")
    assert administrator("get", f"people/{person.id}/notices/")[-1]["topic"] == "to_doctor"


def test_readers_take_cases_blind_and_a_third_adjudicates(world):
    world.configure(reading_policy=ReadingPolicy.DOUBLE)
    clients = [token_client(world, reader) for reader in world.readers(3)]
    first, second, third = map(script, clients)
    visit = world.visit(identity=ESI)
    case = first("post", "queue/next/")["case"]
    assert (case["visit"], case["model"], case["age"] > 60) == (str(visit.id), None, True)
    assert first("get", f"pictures/{case['pictures'][0]['id']}/")["Content-Type"] == "image/jpeg"
    assert second("post", "queue/next/") == {"case": None}
    first("post", "queue/release/", 204, ticket=case["ticket"])
    assert second("get", "next-steps/", list="awaiting")["results"][0]["person"]["name"] is None

    send_grades(clients[0], visit, right=4, left=0)
    assert second("post", "queue/next/")["case"]["readings"] is None
    assert second("get", "next-steps/")["results"] == []
    second("get", f"people/{visit.person_id}/care/", 409)
    send_grades(clients[1], visit, right=0, left=0)
    assert [each["awaited_read"] for each in third("get", "queue/")["results"]] == ["adjudication"]
    disputed = third("post", f"visits/{visit.id}/open/")
    assert [each["right"]["stage"] for each in disputed["readings"]] == [4, 0]
    assert send_grades(clients[2], visit, right=3, left=0, seen=disputed["seen"]).json()["case"]["state"] == "final"

    other = registered(world)
    first("post", f"visits/{visit.id}/move/", 204, person=other.id)
    assert step_of(other).is_referral


def test_reports_exports_and_the_audit_log(world, administrator):
    person = screened(world, 0, identity=ESI | {"sex": "female"})
    registered(world, sex="male")

    def coverage(**query):
        [found] = [
            each for each in administrator("get", "measures/", **query)["measures"] if each["name"] == "coverage"
        ]
        return found["count"]["numerator"], found["count"]["denominator"]

    assert (coverage(broken_down=True), coverage(sex="female", age_from=60), coverage(sex="male")) == (
        (1, 2),
        (1, 1),
        (0, 1),
    )
    [counted] = administrator("get", "measures/coverage/people/", answer="yes")["results"]
    assert counted["person"]["reference"] == "H-17"
    assert administrator("get", "overview/")["figures"]["funnel"]["screened"] == 1
    assert b"H-17" in content_of(administrator("post", "exports/", export="fhir", record_numbers=True))
    newest, older, *_rest = administrator("get", "audit/", subject=person.code)["results"]
    assert (newest["action"], older["action"]) == ("data.exported", "identity.exported")
    assert administrator("get", "audit/", subject=person.code, before=newest["number"])["results"][0] == older


def test_settings_and_staff(world, elsewhere, administrator):
    registered(world)
    Person.objects.update(created_at=days_ago(800))
    administrator("patch", "campaign/", 409, retention_years=1)
    administrator("patch", "campaign/", 400, country="Ghana")
    state = administrator("patch", "campaign/", country="GH", coordinator=world.reader.username)
    assert (state["country"], step_of(Person.objects.get()).owner) == ("GH", world.reader)
    administrator("put", f"campaign/facilities/{elsewhere.facility.id}/", 404, name="Taken")
    administrator("put", f"campaign/sites/{uuid.uuid4()}/", 400, name="Site", facility=elsewhere.facility.id)
    preset = world.campaign.protocol_versions.get().preset
    administrator("put", "campaign/protocol/", 400, preset=preset, rules={"severe": {"kind": "recall", "days": 365}})
    changed = administrator("put", "campaign/protocol/", preset=preset, rules={"severe": {"kind": "urgent", "days": 9}})
    assert (changed["version"], changed["rules"]["severe"]["days"]) == (2, 9)

    team = administrator("post", "team/", username="new-grader", role="grader")
    assert "/set-password/" in team["password_link"]
    assert "invitation_link" in administrator("post", "team/", username=elsewhere.reader.username, role="grader")
    roles = {each["username"]: each["id"] for each in team["members"]}
    token = administrator("post", f"team/{roles[world.worker.username]}/", action="upload_token")
    assert bearer(token["upload_token"]).get("/api/v1/device/").status_code == 200
    administrator("post", f"team/tokens/{token['devices'][-1]['id']}/revoke/")
    assert bearer(token["upload_token"]).get("/api/v1/device/").status_code == 401
    assert len(administrator("post", f"team/{roles['new-grader']}/", action="remove")["members"]) == 3
    created = administrator("post", "campaigns/", 201, name="East")
    assert script(bearer(created["token"]))("get", "campaign/")["name"] == "East"


def test_a_token_lists_nothing_of_its_members_other_campaigns(world, elsewhere):
    person = screened(world, 4, identity=ESI, captured_at=days_ago(40))
    world.visit(captured_at=days_ago(40))
    day = plan(world, 3)
    elsewhere.admit(world.reader, Role.OPHTHALMOLOGIST)
    own, other = (script(token_client(each, world.reader)) for each in (world, elsewhere))
    for path in ("next-steps/", "calls/", "days/", "queue/"):
        assert (bool(own("get", path)["results"]), other("get", path)["results"]) == (True, []), path
    assert (bool(own("get", "failsafe/")["cases"]), other("get", "failsafe/")["not_empty"]) == (True, [])
    assert other("post", "queue/next/") == {"case": None}
    for path in (f"people/{person.id}/", f"people/{person.id}/care/", f"days/{day.id}/"):
        other("get", path, 404)


def test_a_token_that_only_records_calls_is_given_no_grades(world):
    person = screened(world, 4, identity=ESI)
    dialler = script(token_client(world, scopes=[Scope.PLAN]))
    made = dialler("post", f"people/{person.id}/calls/", outcome="reached")
    assert (bool(made["fact"]), made["history"], made["referred_visits"]) == (True, [], [])
