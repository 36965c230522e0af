"""Saying which eye a photograph shows, before and after it is graded."""

import uuid

import pytest
from PIL import ImageOps

from okulo.common.errors import RefusedError
from okulo.grading import readings
from okulo.grading.models import FinalGrade
from okulo.pictures import sides
from tests import images
from tests.server.reading import add_photograph, waits_for
from tests.server.world import healthy, run_jobs, standing


@pytest.fixture
def unsided(world):
    """A visit with a left eye, then a right one, and no side stated for either."""
    visit = world.visit((), analysed=False)
    for image in (healthy(), images.encode(ImageOps.mirror(images.retina(512)))):
        world.put_capture(visit.id, "unknown", image)
    run_jobs()
    return visit


def confirm_proposal(world, visit):
    proposal = sides.propose_sides(visit)
    assert list(proposal.values()) == ["left", "right"]
    sides.confirm_sides(world.reader, visit, {capture.id: eye for capture, eye in proposal.items()})


def test_the_model_proposes_sides_and_a_reader_confirms_them(world, unsided):
    confirm_proposal(world, unsided)
    assert sides.propose_sides(unsided) == {}
    world.grade(unsided, right=0, left=1)
    assert standing() == [("recall", "mild")]


def test_a_visit_graded_with_no_sides_is_incomplete_and_can_be_mended(world, unsided):
    world.grade(unsided, unknown=0)
    assert standing() == [("retake", "incomplete")]
    confirm_proposal(world, unsided)
    assert (waits_for(unsided), standing()) == ("first", [])
    world.grade(unsided, right=0, left=0)
    assert standing() == [("recall", "none")]


def test_moving_a_photograph_back_restores_the_reads_that_awaited_an_adjudicator(world):
    world.configure(reading_policy="double")
    first, second, third = world.readers(3)
    visit = world.visit()
    reads = [world.grade(visit, first, right=0, left=3), world.grade(visit, second, right=0, left=1)]
    right, left = visit.captures.all()
    for capture, eye in [(right, "left"), (left, "right"), (right, "right")]:
        sides.correct_side(third, capture, eye)
        assert (waits_for(visit), standing()) == ("first", [("refer", "severe")])
    sides.correct_side(third, left, "left")
    visit.refresh_from_db()
    assert (waits_for(visit), readings.standing_readings(visit)) == ("adjudication", reads)
    world.grade(visit, third, right=0, left=1)
    assert standing() == [("recall", "mild")]


def test_moving_a_photograph_back_restores_the_final_grade_over_one_made_meanwhile(world):
    visit = world.visit()
    reading = world.grade(visit, right=0, left=1)
    moved = visit.captures.get(eye="right")
    sides.correct_side(world.reader, moved, "left")
    world.grade(visit, left=0)
    sides.correct_side(world.reader, moved, "right")
    assert (waits_for(visit), standing()) == (None, [("recall", "mild")])
    assert FinalGrade.objects.get(latest=True).reading == reading


def test_reads_are_not_restored_once_the_visit_has_changed_in_another_way(world):
    visit = world.visit()
    world.grade(visit, right=0, left=0)
    moved = visit.captures.get(eye="right")
    sides.correct_side(world.reader, moved, "left")
    world.finish(visit.id, right="declined")
    sides.correct_side(world.reader, moved, "right")
    assert waits_for(visit) == "first"
    world.grade(visit, right=0, left=0)
    sides.correct_side(world.reader, moved, "left")
    add_photograph(world, visit)
    sides.correct_side(world.reader, moved, "right")
    assert waits_for(visit) == "first"


def test_a_bad_request_moves_nothing(world):
    visit = world.visit(["left"])
    own = visit.captures.get().id
    for user, moves, status in [
        (world.reader, {own: "middle"}, 400),
        (world.reader, {own: "right", uuid.uuid4(): "left"}, 409),
        (world.administrator, {own: "right"}, 403),
    ]:
        with pytest.raises(RefusedError) as refused:
            sides.confirm_sides(user, visit, moves)
        assert refused.value.status == status
    assert visit.captures.get().eye == "left"
