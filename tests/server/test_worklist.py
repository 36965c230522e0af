"""A field worker knows the people of their own days and visits, as those people now stand."""

from datetime import timedelta

from django.utils import timezone
from django.utils.dateparse import parse_datetime
from PIL import Image, ImageFilter

from okulo.api import worklist_serializers
from okulo.audit.models import Action
from okulo.campaigns import devices
from okulo.campaigns.models import Role
from okulo.privacy.erasure import withdraw_consent
from okulo.recall import bookings
from tests import images
from tests.server.care import examined, in_days, record, screened, step_of
from tests.server.field import actors, listed, with_phone_of
from tests.server.recall import plan, registered
from tests.server.world import days_ago, healthy, run_jobs

BLURRED = images.encode(Image.fromarray(images.pixels(healthy())).filter(ImageFilter.GaussianBlur(14)))


def test_a_days_people_come_with_their_details_only_on_request_and_to_its_own_staff(world):
    person = registered(world, village="Sample Village", sex="female", year_of_birth=timezone.localdate().year - 60)
    day = plan(world, 1)
    bookings.book(world.administrator, person, day)
    bookings.book(world.administrator, registered(world, "Later Person"), plan(world, 20))

    assert "Sample" not in world.api.get("/api/v1/worklist/").text
    assert actors(Action.NAME_LISTED) == []
    response = world.api.get("/api/v1/worklist/?names=true")
    [entry] = response.json()["people"]
    details = entry["details"]
    assert (details["name"], details["age"], details["village"]) == ("Sample Person", 60, "Sample Village")
    assert (entry["day"], entry["step"]["kind"], details["phones"]) == (str(day.id), "invite", ["+233205550147"])
    assert actors(Action.NAME_LISTED) == [world.worker.username]
    assert parse_datetime(response.json()["expires_at"]) <= timezone.now() + timedelta(hours=72)
    assert "no-store" in response["Cache-Control"]
    assert listed(with_phone_of(world, world.member("colleague", Role.FIELD_WORKER))) == {}


def test_the_list_is_as_the_openapi_document_describes_it(world):
    bookings.book(world.administrator, screened(world, "ungradable"), plan(world, 0))
    screened(world)
    worklist = world.api.get("/api/v1/worklist/?names=true").json()
    assert worklist_serializers.Worklist(worklist).data == worklist


def test_a_referral_says_who_and_where_until_it_is_closed_or_they_die(world):
    seen = screened(world)
    dead = screened(world, 4, captured_at=days_ago(200))
    people = listed(world)
    assert list(people) == [dead.id, seen.id]
    entry = people[seen.id]
    assert (entry["must_contact"], entry["details"]["name"]) == (True, images.NAME)
    assert (entry["step"]["facility"]["name"], entry["last_result"]["reason"]) == ("Eye clinic", "severe")

    record(world.administrator, seen, "treated", eyes=examined(right=3, left=0), day=in_days(60))
    record(world.administrator, dead, "died")
    people = listed(world)
    assert not any(each["must_contact"] for each in people.values())
    assert (people[seen.id]["step"]["kind"], people[seen.id]["history"]["treated_before"]) == ("hospital_care", True)
    assert (people[dead.id]["step"]["kind"], people[dead.id]["step"]["label"]) == ("none", "Died")


def test_old_settled_visits_erased_people_and_sent_files_are_left_out(world, later):
    screened(world, 0)
    referred = screened(world)
    withdraw_consent(world.administrator, screened(world))
    world.visit((), consent="held_by_sender")
    later(days=31)
    assert list(listed(world)) == [referred.id]


def test_a_retake_names_the_eye_and_only_a_usable_photograph_of_it_answers(world):
    visit = world.visit()
    world.grade(visit, right=0, left="ungradable")

    def wanted():
        run_jobs()
        entry = listed(world)[visit.person_id]
        assert entry["must_contact"] == bool(entry["retake"])
        return entry["retake"] and [(each["eye"], each["why"]) for each in entry["retake"]["eyes"]]

    assert listed(world)[visit.person_id]["retake"]["visit"] == str(visit.id)
    for eye, image in (("right", BLURRED), ("right", healthy()), ("left", BLURRED + b"2")):
        world.put_capture(visit.id, eye, image)
        assert wanted() == [("left", "ungradable")]
    world.put_capture(visit.id, "left", healthy())
    assert wanted() is None


def test_a_photograph_of_the_other_eye_does_not_use_up_the_one_retake(world):
    visit = world.visit()
    world.grade(visit, right=0, left="ungradable")
    for eye, kind in (("right", "retake"), ("left", "refer")):
        world.put_capture(visit.id, eye, healthy())
        run_jobs()
        world.grade(visit, right=0, left="ungradable", confirmed=True)
        assert step_of(visit.person).kind == kind


def test_the_list_and_a_half_done_visit_come_back_on_a_new_enrolment(world):
    retake = screened(world, "ungradable")
    half_done = world.visit((), context={"acuity_left": "6/9"})
    half_done.finished = False
    half_done.save()
    world.put_capture(half_done.id, "right", healthy(), field="macula")
    run_jobs()
    devices.revoke(world.worker, world.device)

    again = with_phone_of(world, world.worker)
    people = listed(again)
    assert people[retake.id]["retake"]["eyes"][0]["eye"] == "right"
    asked = {"ids": people[half_done.person_id]["visits"]}
    [state] = again.api.post("/api/v1/visit-states/", asked, "application/json").json()
    [capture] = state["captures"]
    assert (state["finished"], state["context"], capture["field"]) == (False, {"acuity_left": "6/9"}, "macula")
    assert again.finish(half_done.id, "left").status_code == 201


def test_a_thumbnail_is_small_audited_and_only_for_a_week(world, later):
    address = f"/api/v1/captures/{world.visit(['left']).captures.get().id}/thumbnail/"
    assert max(images.pixels(world.api.get(address).content).shape) == 256
    assert actors(Action.IMAGE_VIEWED) == [world.worker.username]
    later(days=8)
    assert world.api.get(address).status_code == 404


def test_a_search_confirms_a_name_without_giving_one(world):
    person = registered(world, "Sample Middle Person", sex="male")

    def agrees(**name):
        response = world.api.post("/api/v1/participants/search/", {"code": person.code, **name}, "application/json")
        assert "Sample" not in response.text
        return response.json()[0]["name_agrees"]

    assert [agrees(), agrees(name="person sample"), agrees(name="Other Person")] == [None, True, False]
