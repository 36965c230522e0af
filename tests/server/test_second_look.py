"""Finishing every case with the doctors that a campaign has, and looking again when the model finds more."""

import pytest

from okulo.campaigns.models import ReadingPolicy
from okulo.grading import queue
from okulo.grading.models import Case, FinalGrade
from okulo.grading.workflow import SecondLookError
from tests.server.reading import adopt_preset, leave, model_finds, waits_for
from tests.server.world import healthy, standing


@pytest.mark.parametrize("policy", ReadingPolicy)
@pytest.mark.parametrize("stage", [0, 3])
def test_one_doctor_finishes_a_case_under_every_policy(world, sampled, policy, stage):
    world.configure(reading_policy=policy)
    sampled(True)
    world.grade(world.visit(["left"], ["right"]), left=stage)
    assert FinalGrade.objects.values_list("basis", "stage").get() == ("single", stage)


@pytest.mark.parametrize("policy", ReadingPolicy)
def test_the_only_doctor_is_shown_what_the_model_found_and_then_decides(world, sick, policy):
    world.configure(reading_policy=policy)
    visit = world.visit({"right": healthy(), "left": sick()})
    for _ in range(2):
        with pytest.raises(SecondLookError, match="The model found more") as asked:
            world.grade(visit, right=0, left=0)
    assert asked.value.status == 409
    assert {side: each.triage for side, each in asked.value.model_results.items()} == {
        "right": "routine",
        "left": "urgent",
    }
    assert (FinalGrade.objects.exists(), standing(), visit.readings.count()) == (False, [], 1)
    assert queue.take_next(world.reader) == visit

    world.grade(visit, confirmed=True, right=0, left=0)
    assert (waits_for(visit), standing()) == (None, [("recall", "none")])
    assert list(visit.readings.values_list("type", "assisted")) == [("read", False), ("second_look", True)]


def test_proliferative_graded_moderate_is_referred_at_once_but_is_not_final(world):
    visit = model_finds(world.visit(), "left", 4)
    with pytest.raises(SecondLookError):
        world.grade(visit, right=0, left=2)
    assert (waits_for(visit), standing()) == ("doctor", [("refer", "moderate")])
    world.grade(visit, right=0, left=4)
    assert (waits_for(visit), standing()) == (None, [("urgent", "proliferative")])


def test_disease_found_on_the_second_look_is_referred_while_the_other_eye_is_still_disputed(world):
    visit = model_finds(model_finds(world.visit(), "left", 4), "right", 4)
    with pytest.raises(SecondLookError):
        world.grade(visit, right=0, left=0)
    with pytest.raises(SecondLookError, match=r"Not final yet.* in: Right eye\."):
        world.grade(visit, right=1, left=4)
    assert (waits_for(visit), standing()) == ("doctor", [("urgent", "proliferative")])
    world.grade(visit, confirmed=True, right=1, left=4)
    assert waits_for(visit) is None


@pytest.mark.parametrize(("blind", "independent"), [(0, False), (2, True)])
def test_disease_that_she_saw_only_after_the_model_is_no_proof_of_the_model(world, blind, independent):
    visit = model_finds(world.visit(), "left", 4)
    with pytest.raises(SecondLookError):
        world.grade(visit, right=0, left=blind)
    world.grade(visit, right=0, left=4)
    assert FinalGrade.objects.get().independent is independent


def test_confirming_from_the_start_finishes_the_case_only_for_a_doctor_who_is_alone(world):
    alone, with_colleague = (model_finds(world.visit(), "left", 4) for _ in range(2))
    world.grade(alone, confirmed=True, right=0, left=0)
    world.readers(2)
    world.grade(with_colleague, confirmed=True, right=0, left=0)
    assert (waits_for(alone), waits_for(with_colleague)) == (None, "doctor")


@pytest.mark.parametrize(
    ("preset", "model", "right", "left", "awaited"),
    [
        ("ico-2017-low", (4, 0.99), 0, 3, "doctor"),
        ("ico-2017-low", (3, 0.6), 2, 0, "doctor"),
        ("ico-2017-low", (3, 0.6), 2, "ungradable", "doctor"),
        ("ico-2017-low", (2, 0.95), 0, 1, "doctor"),
        ("ico-2017-low", (2, 0.6), 0, 1, None),
        ("ico-2017-low", (3, 0.99), 0, 2, None),
        ("ico-2017-low", (4, 0.99), 4, 2, None),
        ("english", (2, 0.99), 0, 1, None),
        ("english", (3, 0.99), 0, 1, "doctor"),
    ],
)
def test_which_grades_go_to_a_second_doctor(world, preset, model, right, left, awaited):
    adopt_preset(world, preset)
    world.readers(2)
    visit = model_finds(world.visit(), "left", *model)
    world.grade(visit, right=right, left=left)
    assert waits_for(visit) == awaited


def test_a_second_doctor_who_agrees_overrules_the_model(world):
    first, second = world.readers(2)
    visit = model_finds(world.visit(), "left", 4)
    world.grade(visit, first, right=0, left=1)
    assert (queue.take_next(first), queue.take_next(second)) == (None, visit)
    world.grade(visit, second, right=0, left=1)
    assert FinalGrade.objects.values_list("basis", "stage").get() == ("agreed", 1)


def test_amending_to_agree_with_the_model_finishes_the_case(world):
    world.readers(2)
    visit = model_finds(world.visit(), "left", 4)
    world.grade(visit, right=0, left=0)
    world.grade(visit, reason="I see them now", right=0, left=4)
    assert (waits_for(visit), standing()) == (None, [("urgent", "proliferative")])


def test_an_unconfirmed_amendment_below_the_model_leaves_the_referral_and_the_final_grade(world):
    visit = model_finds(world.visit(), "left", 4)
    world.grade(visit, right=0, left=4)
    with pytest.raises(SecondLookError):
        world.grade(visit, reason="Wrong key", right=0, left=0)
    assert (waits_for(visit), standing()) == (None, [("urgent", "proliferative")])
    world.grade(visit, reason="An artefact", confirmed=True, right=0, left=0)
    assert (waits_for(visit), standing()) == (None, [("recall", "none")])


def test_two_doctors_who_disagree_and_have_no_third_are_both_offered_the_adjudication(world):
    world.configure(reading_policy="triple")
    first, second = world.readers(2)
    visit = world.visit()
    world.grade(visit, first, right=0, left=3)
    world.grade(visit, second, confirmed=True, right=0, left=0)
    assert (waits_for(visit), standing()) == ("adjudication", [("refer", "severe")])
    assert all(queue.waiting_for(each).exists() for each in (first, second))
    world.grade(visit, second, right=0, left=2)
    assert FinalGrade.objects.values_list("basis", "stage").get() == ("adjudicated", 2)


def test_a_case_comes_back_to_its_reader_when_the_colleague_that_it_awaited_leaves(world):
    world.configure(reading_policy="double")
    first, second = world.readers(2)
    visit = world.visit()
    world.grade(visit, first, right=0, left=1)
    assert queue.take_next(first) is None
    leave(world, second)
    assert not Case.objects.without_reader().exists()
    assert queue.take_next(first) == visit
    world.grade(visit, first, right=0, left=1)
    assert standing() == [("recall", "mild")]
