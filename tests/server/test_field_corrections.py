"""A field worker's slips can be put right from the phone's queue, once each, and nothing sick is lost by it."""

import uuid

import pytest

from okulo.audit.models import Action
from okulo.campaigns import devices, members
from okulo.campaigns.models import Camera, Role
from okulo.care.models import Review
from okulo.filing import tray
from okulo.filing.corrections import move_visit
from okulo.grading import workflow
from okulo.grading.clearance import NORMAL_EYE
from okulo.people.models import Duplicate, Person
from okulo.people.phones import phones_of
from okulo.privacy import merging
from okulo.screening.locks import lock_visit
from okulo.screening.models import Capture, Visit
from tests.server.care import record, step_of
from tests.server.field import actors, correct, identity_of, listed, with_phone_of
from tests.server.recall import photographed, registered
from tests.server.world import healthy, run_jobs, signed_in

OLD_PHONE = "+233205550147"
NEW_PHONE = "+233205550199"


def test_an_edit_changes_the_next_step_and_a_late_copy_undoes_no_later_one(world):
    visit = world.visit(context={"acuity_right": "6/6"})
    world.grade(visit, right=0, left=0)
    first = uuid.uuid4()
    assert correct(world, "edit", first, visit=visit.id, context={"acuity_right": "6/9"}).status_code == 201
    correct(world, "edit", visit=visit.id, context={"acuity_right": "6/60"})
    assert correct(world, "edit", first, visit=visit.id, context={"acuity_right": "6/9"}).json()["duplicate"]
    assert world.put_visit(visit.id, context={"acuity_right": "6/6"}).status_code == 200
    assert step_of(visit.person).reason == "poor_sight"
    assert actors(Action.VISIT_CORRECTED) == [world.worker.username] * 2


def test_a_worker_corrects_whom_they_registered_and_a_bad_detail_is_set_aside(world):
    visit = world.visit((), identity={"name": "Smaple", "phone": OLD_PHONE, "village": "X", "year_of_birth": 1960})
    changes = {"name": "Sample", "phone": NEW_PHONE, "village": "", "date_of_birth": "1961-02-03", "email": "no"}
    receipt = correct(world, "edit", visit=visit.id, identity=changes).json()
    assert (list(receipt["set_aside"]), "not_applied" in receipt) == (["email"], False)
    expected = {"name": "Sample", "phone": NEW_PHONE, "date_of_birth": "1961-02-03", "unchecked": {"email": "no"}}
    assert identity_of(visit.person) == expected
    assert actors(Action.IDENTITY_CHANGED) == [world.worker.username]


def test_a_returning_persons_new_phone_is_saved_but_their_name_is_not_replaced(world):
    person = registered(world)
    visit = photographed(world, person)
    correct(world, "edit", visit=visit, identity={"phone": "+233205550190"})
    receipt = correct(world, "edit", visit=visit, identity={"phone": NEW_PHONE, "name": "Other", "sex": "male"}).json()
    assert "coordinator" in receipt["not_applied"]
    details = listed(world)[person.id]["details"]
    assert (details["name"], details["sex"], details["phones"]) == ("Sample Person", "male", [NEW_PHONE, OLD_PHONE])


def test_cancelling_leaves_a_returning_person_as_they_were(world):
    person = registered(world, kind="recall", due_in=20)
    before = identity_of(person)
    visit = photographed(world, person)
    world.put_capture(visit, "left", healthy())
    correct(world, "edit", visit=visit, identity={"phone": NEW_PHONE})
    cancellation = uuid.uuid4()
    for status in (201, 200):
        response = correct(world, "cancellation", cancellation, visit=visit, forget_person=True)
        assert (response.status_code, "not_applied" in response.json()) == (status, False)
    assert world.put_visit(visit, person=person.id).status_code == 200
    run_jobs()
    assert (Visit.objects.count(), Capture.objects.count()) == (0, 0)
    assert (identity_of(person), step_of(person).kind) == (before, "recall")
    assert actors(Action.VISIT_DELETED) == [world.worker.username]


@pytest.mark.parametrize(("forget", "kind"), [(True, "none"), (False, "invite")])
def test_someone_registered_by_accident_can_be_forgotten(world, forget, kind):
    visit = world.visit(())
    correct(world, "cancellation", visit=visit.id, forget_person=forget)
    assert (step_of(visit.person).kind, identity_of(visit.person) == {}) == (kind, forget)


def test_what_has_been_read_or_looks_sick_is_kept_for_a_doctor(world, sick):
    read = world.visit()
    world.grade(read, right=3, left=0)
    unread = world.visit({"left": sick()})
    receipts = [
        correct(world, "cancellation", visit=read.id),
        correct(world, "capture-change", capture=unread.captures.get().id, remove=True),
    ]
    assert all("ophthalmologist" in each.json()["not_applied"] for each in receipts)
    unread.refresh_from_db()
    assert (Capture.objects.count(), unread.finished, step_of(read.person).kind) == (3, True, "refer")
    assert {step_of(each.person).review for each in (read, unread)} == {Review.MISTAKE_REPORTED}
    reader = signed_in(world.reader)
    assert "whole visit is a mistake" in reader.get(f"/cases/{read.id}/").text
    assert "does not belong" in reader.get(f"/cases/{unread.id}/").text
    record(world.reader, read.person, "reviewed")
    assert step_of(read.person).review == ""


def test_a_photograph_moves_to_the_right_person_and_eye_once_that_visit_has_come(world):
    wrong = world.visit()
    capture = wrong.captures.get(eye="left")
    right = uuid.uuid4()
    move = {"correction_id": uuid.uuid4(), "capture": capture.id, "visit": right, "eye": "right", "field": "disc"}
    assert correct(world, "capture-change", **move).status_code == 404
    world.put_visit(right, identity={"name": "Second Sample"})
    world.finish(right, right="declined")
    assert correct(world, "capture-change", **move).status_code == 201
    capture.refresh_from_db()
    assert (capture.visit_id, capture.eye, capture.field, capture.visit.skipped_eyes) == (right, "right", "disc", {})
    assert set(actors(Action.PICTURE_MOVED) + actors(Action.SIDE_CORRECTED)) == {world.worker.username}


def test_removing_the_last_photograph_strands_no_later_one(world):
    visit = world.visit(["left"])
    assert correct(world, "capture-change", capture=visit.captures.get().id, remove=True).status_code == 201
    assert not visit.captures.exists()
    assert world.put_capture(visit.id, "left", healthy()).status_code == 201


def test_a_skip_does_not_stay_beside_a_photograph(world):
    visit = world.visit(["left"])
    world.finish(visit.id, right="unable")
    world.put_capture(visit.id, "right", healthy())
    assert Visit.objects.get().skipped_eyes == {}
    world.finish(visit.id, right="unable")
    assert Visit.objects.get().skipped_eyes == {}


def test_nobody_corrects_a_colleagues_visit_or_moves_a_photograph_into_it(world):
    visit = world.visit(["left"])
    other = with_phone_of(world, world.member("colleague", Role.FIELD_WORKER))
    own = other.visit(["left"]).captures.get()
    receipts = [
        correct(other, "edit", visit=visit.id, identity={"phone": NEW_PHONE}),
        correct(other, "cancellation", visit=visit.id),
        correct(other, "capture-change", capture=visit.captures.get().id, remove=True),
        correct(other, "capture-change", capture=own.id, visit=visit.id),
    ]
    assert all("nothing was changed" in each.json()["not_applied"] for each in receipts)
    assert (visit.captures.count(), identity_of(visit.person)["phone"]) == (1, OLD_PHONE)


def test_unsent_work_stays_with_the_worker_who_did_it(world):
    made_by = world.api.get("/api/v1/device/").json()["made_by"]
    members.remove_member(world.administrator, world.worker.memberships.get())
    heir = with_phone_of(world, world.member("colleague", Role.FIELD_WORKER))
    visit = uuid.uuid4()
    assert heir.put_visit(visit, made_by=made_by).status_code == 201
    assert heir.put_capture(visit, "left", healthy(), made_by=made_by).status_code == 201
    assert (Visit.objects.get().worker, listed(heir)) == (world.worker, {})
    assert actors(Action.CAPTURE_RECEIVED) == [world.worker.username]
    assert actors(Action.WORK_PASSED_ON) == ["colleague"] * 2


def test_credit_cannot_be_claimed_without_the_mark(world, elsewhere):
    colleague = world.member("colleague", Role.FIELD_WORKER)
    heir = with_phone_of(world, colleague)
    for mark in (str(world.device.id), f"{world.device.id}.é", "nonsense", devices.mark_of(elsewhere.device)):
        assert heir.visit((), made_by=mark).worker == colleague


def test_a_typed_code_joins_them_saves_their_phone_and_can_be_undone(world):
    person = registered(world)
    typed = person.code.lower().replace("0", "O").replace("-", " ")
    start = {"code": typed, "identity": {"name": "sample person", "phone": NEW_PHONE}}
    visit = world.visit((), **start)
    assert (visit.person, Duplicate.objects.count()) == (person, 0)
    entry = listed(world)[person.id]
    assert (entry["aliases"], entry["details"]["phones"]) == ([str(visit.id)], [NEW_PHONE, OLD_PHONE])
    merging.undo_merge(world.administrator, merging.last_merge(person))
    assert world.put_visit(visit.id, **start).status_code == 200
    assert Visit.objects.get().person != person


def test_cancelling_a_visit_under_the_wrong_code_takes_its_phone_off_that_record(world):
    person = registered(world)
    visit = world.visit((), code=person.code, identity={"phone": NEW_PHONE})
    correct(world, "cancellation", visit=visit.id, forget_person=True)
    assert identity_of(person) == {"name": "Sample Person", "phone": OLD_PHONE}


def test_a_code_is_joined_when_its_own_phone_finds_a_signal_later(world):
    first = uuid.uuid4()
    second = world.visit((), code=Person(id=first).code, identity={})
    assert "nobody has it yet" in world.admin.get(f"/people/{second.person_id}/").text
    world.put_visit(first)
    assert set(Visit.objects.values_list("person", flat=True)) == {first}


def test_a_borrowed_code_is_flagged_and_another_campaigns_is_ignored(world, elsewhere):
    owner = registered(world)
    visit = world.visit((), code=owner.code, identity={"name": "Another Person"})
    assert list(Duplicate.objects.values_list("earlier", "later")) == [(owner.id, visit.person_id)]
    assert elsewhere.visit((), code=owner.code, identity={}).person != owner


def test_a_photograph_that_a_reader_referred_is_still_kept_after_a_move(world):
    read = world.visit()
    world.grade(read, right=3, left=0)
    capture = read.captures.get(eye="right")
    other = world.visit((), identity={"name": "Second Sample"})
    assert "not_applied" not in correct(world, "capture-change", capture=capture.id, visit=other.id).json()
    receipts = [
        correct(world, "capture-change", capture=capture.id, remove=True),
        correct(world, "cancellation", visit=other.id),
    ]
    assert all("ophthalmologist" in each.json()["not_applied"] for each in receipts)
    assert other.captures.get() == capture


def test_a_number_given_at_a_visit_that_is_moved_gets_neither_persons_results(world):
    wrong = registered(world)
    right = registered(world, name="Second Sample", phone="+233205550190")
    visit = Visit.objects.get(id=photographed(world, wrong))
    correct(world, "edit", visit=visit.id, identity={"phone": NEW_PHONE})
    move_visit(world.administrator, visit, right)
    for person, phone in ((wrong, OLD_PHONE), (right, "+233205550190")):
        identity = identity_of(person)
        assert (phones_of(identity), identity["unchecked"]) == ([phone], {"phone": NEW_PHONE})
        assert NEW_PHONE in world.admin.get(f"/people/{person.id}/").text


def test_a_visit_that_the_model_cleared_goes_to_a_reader_if_it_was_another_cameras(world):
    visit = world.visit()
    workflow.clear_by_model(lock_visit(visit), {"right": NORMAL_EYE, "left": NORMAL_EYE})
    assert not lock_visit(visit).case.unread
    camera = Camera.objects.create(campaign=world.campaign, name="Another camera")
    correct(world, "edit", visit=visit.id, camera=camera.id)
    assert lock_visit(visit).case.unread


def test_a_visit_with_a_new_number_that_goes_to_the_tray_waits_there(world):
    visit = Visit.objects.get(id=photographed(world, registered(world)))
    world.put_capture(visit.id, "left", healthy())
    correct(world, "edit", visit=visit.id, identity={"phone": NEW_PHONE})
    tray.send_back(world.administrator, visit, list(visit.captures.all()))
    assert tray.is_unmatched(Visit.objects.get().person)
