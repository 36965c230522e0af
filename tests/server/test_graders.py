"""What a grader, who is not a doctor, may finish, and what goes on to an ophthalmologist."""

import pytest

from okulo.campaigns.models import ReadingPolicy, Role
from okulo.common.errors import RefusedError
from okulo.grading import queue, readings
from okulo.grading.models import Case, FinalGrade
from okulo.grading.workflow import SecondLookError
from tests.server.reading import add_photograph, leave, model_finds, waits_for
from tests.server.world import standing


@pytest.fixture
def grader(world, sampled):
    return world.member("grader", Role.GRADER)


@pytest.mark.parametrize(
    ("left", "awaited", "steps"),
    [
        (1, None, [("recall", "mild")]),
        ("ungradable", None, [("retake", "ungradable")]),
        (2, "doctor", [("refer", "moderate")]),
        ({"stage": 0, "laser": True}, "doctor", [("refer", "treated_before")]),
        ({"stage": 0, "others": ["glaucoma"]}, "doctor", [("refer", "other")]),
    ],
)
def test_a_grader_finalises_only_what_is_not_referable(world, grader, left, awaited, steps):
    visit = world.visit()
    assert not world.grade(visit, grader, right=0, left=left).by_doctor
    assert (waits_for(visit), standing()) == (awaited, steps)


@pytest.mark.parametrize("policy", ReadingPolicy)
@pytest.mark.parametrize("why", ["referable", "disputed", "sampled"])
def test_what_a_grader_passes_on_is_offered_only_to_an_ophthalmologist(world, grader, sampled, policy, why):
    world.configure(reading_policy=policy)
    other_grader = world.member("other-grader", Role.GRADER)
    visit = world.visit(["left"], ["right"])
    sampled(why == "sampled")
    if why == "disputed":
        model_finds(visit, "left", 3)
    world.grade(visit, grader, left=3 if why == "referable" else 0)
    assert (queue.take_next(grader), queue.take_next(other_grader)) == (None, None)
    assert Case.objects.blind_to(other_grader).exists() == (policy == ReadingPolicy.TRIPLE)
    with pytest.raises(RefusedError, match="waiting for an ophthalmologist"):
        world.grade(visit, other_grader, left=0)
    assert queue.take_next(world.reader) == visit


def test_graders_who_disagree_do_not_adjudicate(world, grader):
    world.configure(reading_policy="double")
    second, third = (world.member(name, Role.GRADER) for name in ("second", "third"))
    visit = world.visit()
    world.grade(visit, grader, right=0, left=1)
    world.grade(visit, second, right=0, left=0)
    assert (waits_for(visit), queue.take_next(third)) == ("adjudication", None)
    world.grade(visit, right=0, left=1)
    assert FinalGrade.objects.get().reading.reader == world.reader


def test_the_doctor_who_finds_more_than_the_grader_decides(world, grader, sampled):
    sampled(True)
    visit = world.visit()
    world.grade(visit, grader, right=0, left=0)
    world.grade(visit, right=0, left=2)
    assert FinalGrade.objects.values_list("basis", "stage").get() == ("adjudicated", 2)


def test_the_doctor_sees_a_graders_referral_before_she_withdraws_it(world, grader):
    visit = world.visit()
    urgent = world.grade(visit, grader, right=4, left=0)
    with pytest.raises(SecondLookError, match="Another reading differs") as asked:
        world.grade(visit, right=0, left=0)
    assert (asked.value.other_readings, standing()) == ([urgent], [("urgent", "proliferative")])
    world.grade(visit, confirmed=True, right=0, left=0)
    assert (waits_for(visit), standing()) == (None, [("recall", "none")])


def test_a_grader_may_raise_a_referral_by_amending_but_never_lower_one(world, grader):
    visit = world.visit()
    world.grade(visit, grader, right=0, left=0)
    world.grade(visit, grader, reason="Missed beading", right=0, left=3)
    for stage in (0, 2, "ungradable"):
        with pytest.raises(RefusedError, match="Only an ophthalmologist"):
            world.grade(visit, grader, reason="Less", confirmed=True, right=0, left=stage)
    assert (waits_for(visit), standing()) == ("doctor", [("refer", "severe")])


def test_a_grader_cannot_withdraw_the_referral_of_an_eye_that_stayed_ungradable(world, grader):
    visit = world.visit()
    world.grade(visit, grader, right=0, left="ungradable")
    add_photograph(world, visit)
    world.grade(visit, grader, right=0, left="ungradable")
    with pytest.raises(RefusedError, match="Only an ophthalmologist"):
        world.grade(visit, grader, reason="It will do", right=0, left=0)
    assert standing() == [("refer", "still_unclear")]


def test_a_grader_cannot_amend_anothers_final_grade(world, grader):
    visit = world.visit()
    world.grade(visit, right=0, left=3)
    assert readings.amendable(grader, visit) is None


def test_with_no_doctor_a_referral_stands_and_its_case_is_listed(world, grader):
    referred = world.visit()
    waiting = world.visit()
    world.grade(referred, grader, right=4, left=0)
    assert not Case.objects.without_reader().exists()
    leave(world, world.reader)
    assert [case.visit for case in Case.objects.without_reader()] == [referred]
    leave(world, grader)
    assert {case.visit for case in Case.objects.without_reader()} == {referred, waiting}
    assert standing() == [("urgent", "proliferative")]


def test_only_a_doctor_overrules_a_model_that_would_refer_however_unsure_it_is(world, grader):
    visit = model_finds(world.visit(), "left", 2, p_referable=0.6)
    world.grade(visit, grader, right=0, left=0)
    assert waits_for(visit) == "doctor"


def test_under_two_readers_a_normal_grade_that_the_model_would_refer_is_read_again(world, grader):
    world.configure(reading_policy=ReadingPolicy.DOUBLE)
    visit = model_finds(world.visit(), "left", 2, p_referable=0.6)
    world.grade(visit, right=0, left=0)
    assert waits_for(visit) == "further"
