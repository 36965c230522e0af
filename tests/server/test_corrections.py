"""Moving, relabelling and removing photographs that were filed wrongly."""

import pytest

from okulo.analysis import job_queue
from okulo.audit.models import Action, Event
from okulo.campaigns.models import Role
from okulo.common.errors import RefusedError
from okulo.filing import corrections
from okulo.grading.models import Priority
from okulo.people.registering import register_person
from okulo.screening.models import Capture, Visit
from okulo_worker import process
from tests.server.care import record, step_of
from tests.server.filing import send
from tests.server.world import days_ago, healthy


@pytest.fixture
def other(world):
    return register_person(world.administrator, world.campaign, {"name": "Test Other", "reference": "77"})


def test_a_moved_visit_takes_its_referral_along_and_can_be_moved_back(world, other):
    visit = world.visit()
    first = visit.person
    world.grade(visit, right=3, left=0)
    visit = corrections.move_visit(world.worker, visit, other)
    assert (step_of(first).kind, step_of(other).kind) == ("invite", "refer")
    first.refresh_from_db()
    assert first.last_visit_at is None
    corrections.move_visit(world.administrator, visit, first)
    assert (step_of(first).kind, step_of(other).kind) == ("refer", "invite")
    assert Event.objects.filter(action=Action.VISIT_MOVED, subject=str(other.id)).count() == 2


def test_a_discharge_that_knew_nothing_of_a_moved_visit_does_not_end_its_referral(world):
    own = world.visit(captured_at=days_ago(9))
    world.grade(own, right=2, left=0)
    visit = world.visit(captured_at=days_ago(5))
    world.grade(visit, right=4, left=0)
    record(world.reader, own.person, "seen")
    corrections.move_visit(world.administrator, visit, own.person)
    assert step_of(own.person).kind == "urgent"


def test_one_moved_picture_is_read_again_as_urgently_as_it_was_found(world, other):
    visit = world.visit()
    world.grade(visit, right=4, left=0)
    target = corrections.move_picture(world.reader, visit.captures.get(eye="right"), other)
    target.refresh_from_db()
    visit.refresh_from_db()
    assert (target.person, target.captured_at, target.case.priority) == (other, visit.captured_at, Priority.URGENT)
    assert (visit.case.unread, target.case.unread, step_of(other).kind) == (True, True, "awaiting_grade")


def test_a_picture_that_moves_while_it_is_analysed_gets_its_result_in_its_new_visit(world, monkeypatch):
    target = world.visit(eyes=["left"])
    source = world.visit(eyes=["right"], analysed=False)
    job = job_queue.lease_next()
    assert job.capture.visit == source
    assert corrections.move_picture(world.worker, source.captures.get(), target.person) == target
    monkeypatch.setattr(job_queue, "lease_next", lambda: job)
    process.process_next()
    assert list(Visit.objects.all()) == [target]
    assert target.captures.exclude(result=None).count() == 2


def test_only_a_doctor_removes_what_was_read_and_it_does_not_come_back(world):
    image = healthy()
    visit = world.visit(eyes={"right": image, "left": healthy()})
    capture = visit.captures.get(eye="right")
    world.grade(visit, right=3, left=0)
    with pytest.raises(RefusedError, match="Only an ophthalmologist"):
        corrections.remove_picture(world.worker, capture)
    corrections.remove_picture(world.reader, capture)
    assert world.put_capture(visit.id, "right", image, capture.id).json()["duplicate"]
    corrections.remove_picture(world.reader, Capture.objects.get())
    assert (Visit.objects.count(), step_of(visit.person).kind) == (0, "invite")


def test_a_worker_relabels_only_their_own_pictures(world, elsewhere):
    capture = world.visit(eyes=["right"]).captures.get()
    corrections.relabel_picture(world.worker, capture, eye="left", field="disc")
    assert Capture.objects.values_list("eye", "field").get() == ("left", "disc")
    for stranger in (world.member("colleague", Role.FIELD_WORKER), elsewhere.administrator):
        with pytest.raises(RefusedError, match="role"):
            corrections.relabel_picture(stranger, capture, eye="right")
    with pytest.raises(RefusedError):
        corrections.move_picture(world.worker, capture, elsewhere.visit(analysed=False).person)


def test_an_acuity_goes_with_a_visits_only_picture_and_comes_back_with_it(world, other):
    send(world, reference="77", eye="right")
    visit = Visit.objects.get(id=send(world, reference="78", eye="left", context={"acuity_left": "6/60"})["visit"])
    first = visit.person
    capture = visit.captures.get()
    target = corrections.move_picture(world.administrator, capture, other)
    assert other.visits.get().context == {"acuity_left": "6/60"}
    corrections.move_pictures(world.administrator, target, [capture], first)
    assert (other.visits.get().context, first.visits.get().context) == ({}, {"acuity_left": "6/60"})
