"""Grading a visit with a staff token."""

import pytest

from okulo.audit.models import Action, Event
from okulo.campaigns.models import Campaign, ReadingPolicy, Role
from okulo.campaigns.protocol_changes import save_protocol
from okulo.grading.models import Reading
from okulo.ops import demo
from okulo.screening.models import Visit
from tests.server.care import in_days
from tests.server.staff_api import bearer, send_grades, token_client
from tests.server.world import healthy, run_jobs


def outcome(response):
    assert response.status_code in {200, 201}, response.text
    saved = response.json()
    return saved["case"]["state"], saved["next_step"]["kind"], saved["next_step"]["rule"]


def refusal(response):
    return response.status_code, response.json()["code"], response.json().get("why")


@pytest.mark.parametrize(
    ("right", "kind", "rule"),
    [
        ({"stage": 0, "oedema": False, "laser": False}, "recall", "none"),
        ({"stage": 4}, "urgent", "proliferative"),
        ({"stage": 1, "oedema": True}, "refer", "oedema"),
        ({"stage": 1, "oedema": "centre"}, "urgent", "centre_oedema"),
        ({"stage": 0, "laser": True}, "refer", "treated_before"),
        ({"stage": None}, "retake", "ungradable"),
        ({"stage": 0, "gradable": False}, "retake", "ungradable"),
        ({"stage": 4, "gradable": False}, "urgent", "proliferative"),
    ],
)
def test_grades_lead_to_the_next_step_and_a_repeat_changes_nothing(world, right, kind, rule):
    visit = world.visit()
    client = token_client(world)
    first, again = (send_grades(client, visit, right=right, left=0) for _ in range(2))
    assert (first.status_code, outcome(first)) == (201, ("final", kind, rule))
    assert (again.status_code, again.json()) == (200, first.json() | {"duplicate": True})
    assert Reading.objects.get().reader == world.reader
    assert Event.objects.get(action=Action.TOKEN_GRADED).subject == str(visit.id)


def test_a_stage_is_a_place_in_the_campaigns_scheme(world):
    save_protocol(world.reader, world.campaign, "english")
    client = token_client(world)
    visit = world.visit()
    assert "no such stage" in send_grades(client, visit, right=4, left=0).json()["message"]
    step = send_grades(client, visit, right=3, left=0).json()["next_step"]
    assert (step["rule"], step["due_on"], step["protocol_version"]) == ("r3", str(in_days(14)), 2)


def test_an_unclear_or_incomplete_grade_is_refused_and_nothing_is_saved(world):
    visit = world.visit()
    client = token_client(world)
    eyes = [None, {}, {"stage": 5}, {"stage": -1}, {"stage": True}, {"stage": None, "gradable": True}, [0]]
    eyes += [{"stage": 0, "edema": True}, {"stage": 0, "oedema": "maybe"}, {"stage": 0, "lesions": ["new_vessels"]}]
    documents = [{"right": eye, "left": 0} for eye in eyes]
    documents += [{"left": 0}, {"right": 0, "left": 0, "oedema": True}, {"right": 0, "left": 0, "sides": {"a": "left"}}]
    for document in documents:
        assert refusal(send_grades(client, visit, **document)) == (400, "invalid", None), document
    assert not Reading.objects.exists()


def test_an_eye_with_no_photograph_is_never_counted_as_healthy_nor_its_disease_dropped(world):
    visit = world.visit(["left"])
    client = token_client(world)
    assert "no picture of this eye" in send_grades(client, visit, right=3, left=0).json()["message"]
    saved = send_grades(client, visit, right=0, left=0)
    assert (outcome(saved), saved.json()["eyes"]) == (("final", "retake", "incomplete"), ["left"])
    assert send_grades(client, visit, left=0).json()["duplicate"]


@pytest.mark.parametrize(("again", "rule"), [({"right": 0, "confirm": True}, "none"), ({"right": 4}, "proliferative")])
def test_a_sole_doctor_is_told_what_the_model_saw_and_then_decides(world, sick, again, rule):
    visit = world.visit({"right": sick(), "left": healthy()})
    client = token_client(world)
    for _ in range(2):
        asked = send_grades(client, visit, right=0, left=0)
        assert refusal(asked) == (409, "conflict", "second_look")
        assert asked.json()["model"]["right"]["stage"] >= 2
    assert Reading.objects.count() == 1
    state, _kind, decided = outcome(send_grades(client, visit, left=0, **again))
    assert (state, decided) == ("final", rule)


def test_a_grade_is_amended_only_with_a_reason(world):
    visit = world.visit()
    client = token_client(world)
    send_grades(client, visit, right=4, left=0)
    assert refusal(send_grades(client, visit, right=0, left=0, confirm=True)) == (409, "stale", "already_graded")
    for status in (201, 200):
        amended = send_grades(client, visit, right=0, left=0, reason="The wrong patient")
        assert (amended.status_code, outcome(amended)) == (status, ("final", "recall", "none"))


def test_a_repeat_does_not_grade_a_photograph_that_came_later(world):
    visit = world.visit()
    client = token_client(world)
    send_grades(client, visit, right=0, left=0)
    world.put_capture(visit.id, "right", healthy())
    assert refusal(send_grades(client, visit, right=0, left=0)) == (409, "stale", "not_analysed")
    run_jobs()
    changed = send_grades(client, visit, right=0, left=0)
    assert refusal(changed) == (409, "stale", "changed")
    assert outcome(send_grades(client, visit, right=0, left=0, revision=changed.json()["revision"]))[0] == "final"


def test_photographs_of_unknown_side_are_graded_once_their_sides_are_given(world):
    visit = world.visit(["unknown", "unknown"])
    client = token_client(world)
    asked = send_grades(client, visit, right=3, left=0)
    assert refusal(asked) == (400, "invalid", "unknown_side")
    sides = dict(zip(asked.json()["proposed_sides"], ("right", "left"), strict=True))
    assert send_grades(client, visit, right=3, sides=sides).status_code == 400
    assert set(visit.captures.values_list("eye", flat=True)) == {"unknown"}
    for status in (201, 200):
        saved = send_grades(client, visit, right=3, left=0, sides=sides)
        assert (saved.status_code, outcome(saved)) == (status, ("final", "refer", "severe"))


def test_an_adjudicator_must_see_the_readings_first(world):
    world.configure(reading_policy=ReadingPolicy.DOUBLE)
    first, second, third = (token_client(world, reader) for reader in world.readers(3))
    visit = world.visit()
    assert outcome(send_grades(first, visit, right=4, left=0)) == ("further", "urgent", "proliferative")
    assert outcome(send_grades(second, visit, right=2, left=0))[0] == "adjudication"
    asked = send_grades(third, visit, right=3, left=0, confirm=True)
    assert refusal(asked) == (409, "stale", "unseen_readings")
    assert [reading["right"]["stage"] for reading in asked.json()["readings"]] == [4, 2]
    assert outcome(send_grades(third, visit, right=3, left=0, seen=asked.json()["seen"])) == (
        "final",
        "refer",
        "severe",
    )


def test_a_graders_referral_goes_on_to_a_doctor_and_shows_them_no_step(world):
    visit = world.visit()
    saved = send_grades(token_client(world, world.member("grader", Role.GRADER)), visit, right=3, left=0).json()
    assert (saved["case"]["state"], saved["next_step"]) == ("doctor", None)


def test_the_demos_doctor_finishes_every_case_alone(db, settings, tmp_path, sick):
    settings.DATA_FOLDER = tmp_path
    client = bearer(demo.prepare()["staff_token"])
    Campaign.objects.update(reading_policy=ReadingPolicy.TRIPLE)
    for number, (image, stage) in enumerate([(sick(), 0), (sick(), 4), (healthy(), 0), (healthy(), 2)]):
        path = tmp_path / f"{number}.jpg"
        path.write_bytes(image)
        demo.add_file(path, "left")
        run_jobs()
        visit = Visit.objects.get(case__unread=True)
        assert outcome(send_grades(client, visit, left=stage, confirm=True))[0] == "final"
