"""Finding people, and their next steps, with a staff token."""

import uuid

import pytest

from okulo.audit.models import Action, Event
from okulo.campaigns.models import ReadingPolicy
from okulo.privacy.erasure import withdraw_consent
from tests.server.care import in_days, record, screened
from tests.server.staff_api import found, search, token_client
from tests.server.world import days_ago

ESI = {"name": "Esi Example", "phone": "0205550147", "reference": "H-17"}


def test_a_person_is_found_with_their_visits_and_step_and_the_name_is_audited(world, elsewhere):
    earlier = world.visit((), identity=ESI, captured_at=days_ago(30))
    latest = world.visit(person=earlier.person_id)
    world.grade(latest, right=3, left=0)
    elsewhere.visit((), identity=ESI)
    client = token_client(world)
    for text in ("example esi", "h-17", latest.code, "+233 20 555 0147"):
        assert found(client, text) == [
            {
                "id": str(latest.person_id),
                "code": latest.code,
                "name": "Esi Example",
                "reference": "H-17",
                "sex": None,
                "birth_year": None,
                "village": None,
                "status": "active",
                "visits": [
                    {"id": str(latest.id), "date": str(in_days(0))},
                    {"id": str(earlier.id), "date": str(in_days(-30))},
                ],
                "next_step": {
                    "kind": "refer",
                    "due_on": str(in_days(90)),
                    "reason": "Severe retinopathy",
                    "rule": "severe",
                    "protocol_version": 1,
                },
            }
        ]
    shown = Event.objects.filter(action=Action.IDENTITY_VIEWED).values_list("actor", "subject")
    assert list(shown) == [("north-reader", str(latest.person_id))] * 4


def test_a_record_number_comes_before_a_phone_number_that_looks_the_same(world):
    world.visit((), identity={"name": "By phone", "phone": "20555014"}, captured_at=days_ago(1))
    world.visit((), identity={"name": "By number", "reference": "20555014"}, captured_at=days_ago(9))
    world.visit((), identity={"name": "By phone, today", "phone": "20555014"})
    names = [person["name"] for person in found(token_client(world), "20555014")]
    assert names == ["By number", "By phone, today", "By phone"]


def test_a_second_reader_is_told_the_same_as_before_the_first_read(world):
    world.configure(reading_policy=ReadingPolicy.DOUBLE)
    _first, second = world.readers(2)
    visit = world.visit(identity=ESI)
    blind = token_client(world, second)
    unread = found(blind, "H-17")
    world.grade(visit, right=4, left=0)
    assert found(blind, "H-17") == unread
    assert unread[0]["next_step"]["kind"] == "awaiting_grade"
    assert found(token_client(world), "H-17")[0]["next_step"]["kind"] == "urgent"


def test_someone_who_has_left_has_no_step_and_the_erased_have_no_name(world):
    person = screened(world, identity=ESI)
    client = token_client(world)
    record(world.administrator, person, "died")
    step = found(client, "H-17")[0]["next_step"]
    assert (step["kind"], step["due_on"], step["reason"]) == ("none", None, "Died")
    withdraw_consent(world.administrator, person)
    assert found(client, "H-17") == []
    [erased] = found(client, person.code)
    assert (erased["name"], erased["reference"], erased["next_step"]["kind"]) == ("", None, "none")


@pytest.mark.parametrize("text", ["", None, ["Esi"], "x" * 501, "\0"])
def test_a_search_with_no_usable_text_is_refused(world, text):
    assert search(token_client(world), text).json()["code"] == "invalid"


def test_a_visit_takes_the_context_that_the_rules_need(world):
    context = {"pregnancy_weeks": 12, "symptoms": "sudden_loss", "treated_before": False, "pinhole_left": "6/9"}
    visit = world.visit(identity=ESI | {"sex": "female"}, context=context)
    assert (visit.context, visit.person.unseal_json("identity")["sex"]) == (context, "female")
    world.grade(visit, right=0, left=0)
    assert found(token_client(world), "H-17")[0]["next_step"]["rule"] == "sudden_loss"
    for wrong in ({"pregnancy_weeks": 0}, {"pregnancy_weeks": 46}, {"symptoms": "itch"}, {"pinhole_right": "20/20"}):
        assert world.put_visit(uuid.uuid4(), context=wrong).json()["code"] == "invalid"
