"""How many people read a case under each reading policy, and amending a grade."""

import uuid
from dataclasses import replace

import pytest

from okulo.common.errors import RefusedError
from okulo.grading import opinions, queue, sampling, workflow
from okulo.grading.models import Case, FinalGrade, Priority, Reading
from tests.server.care import in_days, record, state_of
from tests.server.reading import add_photograph, waits_for
from tests.server.world import finding, signed_in, standing


def test_about_one_case_in_ten_is_sampled(world):
    assert 140 < sum(sampling.is_sampled("second read", uuid.UUID(int=number)) for number in range(2000)) < 260


@pytest.mark.parametrize(
    ("policy", "in_sample", "reads", "turns", "basis"),
    [
        ("single", True, [2], [None], "single"),
        ("double", False, [0], [None], "single"),
        ("double", True, [0, 0], ["further", None], "agreed"),
        ("double", False, [1, 1], ["further", None], "agreed"),
        ("double", False, ["ungradable", 0, 0], ["further", "adjudication", None], "adjudicated"),
        ("double", False, [2, 3, 1], ["further", "adjudication", None], "adjudicated"),
        ("triple", False, [0, 0, 0], ["further", "further", None], "agreed"),
        ("triple", False, [0, 2, 0, 2], ["further", "further", "adjudication", None], "adjudicated"),
    ],
)
def test_each_policy_asks_for_its_readers(world, sampled, policy, in_sample, reads, turns, basis):
    world.configure(reading_policy=policy)
    sampled(in_sample)
    visit = world.visit()
    for reader, stage, turn in zip(world.readers(4), reads, turns, strict=False):
        assert ("recall", "none") not in standing()
        assert queue.take_next(reader) == visit
        world.grade(visit, reader, right=0, left=stage)
        assert waits_for(visit) == turn
        assert queue.take_next(reader) is None
    assert FinalGrade.objects.values_list("basis", "stage").get() == (basis, reads[-1])
    assert standing()[0][0] == ("refer" if reads[-1] == 2 else "recall")


def test_a_second_reader_is_blind_and_the_adjudicator_sees_both_reads(world):
    world.configure(reading_policy="double")
    visit = world.visit()
    first, second, third = world.readers(3)
    world.grade(visit, first, right=0, left=3)
    with pytest.raises(RefusedError, match="already been graded"):
        world.grade(visit, first, right=0, left=3)
    assert [Case.objects.blind_to(user).exists() for user in (first, second, world.administrator)] == [0, 1, 0]
    for path in (f"/cases/{visit.id}/", f"/people/{visit.person_id}/"):
        page = signed_in(second).get(path).text
        assert not any(text in page for text in ("north-reader", "<strong>Severe", "Severe retinopathy", "Model:"))

    world.grade(visit, second, right=0, left=1)
    with pytest.raises(RefusedError, match="already been graded"):
        world.grade(visit, first, right=0, left=3)
    assert opinions.may_see_readings(third, visit)
    assert not opinions.may_see_model(third, visit)
    assert not Case.objects.blind_to(third).exists()


def test_a_blind_read_that_comes_late_is_not_taken_for_the_adjudication(world):
    world.configure(reading_policy="double")
    visit = world.visit(["left"], ["right"])
    first, second, late = world.readers(3)
    world.grade(visit, first, left=3)
    world.grade(visit, second, left=1)
    blind = workflow.Submission(visit.case.revision, {"left": finding(0)})
    for submission in (blind, replace(blind, confirmed=True)):
        with pytest.raises(RefusedError, match="changed while you had it open"):
            workflow.save_reading(late, visit, submission)


def test_an_urgent_finding_is_referred_at_the_first_read_and_withdrawn_only_by_the_adjudicator(world):
    world.configure(reading_policy="double")
    visit = world.visit()
    first, second, third = world.readers(3)
    world.grade(visit, first, right=4, left=0)
    assert world.api.get(f"/api/v1/visits/{visit.id}/").json()["follow_up"]["kind"] == "urgent"
    assert queue.take_next(second).case.priority == Priority.URGENT
    world.grade(visit, second, right=0, left=0)
    assert standing() == [("urgent", "proliferative")]
    world.grade(visit, third, right=0, left=0)
    assert standing() == [("recall", "none")]


@pytest.mark.parametrize(("stage", "priority"), [(3, Priority.REFER), (4, Priority.URGENT)])
def test_a_readers_urgency_stands_when_a_new_photograph_arrives(world, stage, priority):
    world.configure(reading_policy="double")
    visit = world.visit(["left"], ["right"])
    world.readers(2)
    assert visit.case.priority == Priority.ROUTINE
    world.grade(visit, left=stage)
    place = visit.case.sort_key
    add_photograph(world, visit)
    assert (visit.case.awaited_read, visit.case.priority, visit.case.sort_key) == ("first", priority, place)


def test_disease_that_was_never_settled_goes_to_an_adjudicator_if_a_later_read_misses_it(world, sampled):
    world.configure(reading_policy="double")
    visit = world.visit()
    first, second = world.readers(2)
    world.grade(visit, first, right=0, left=3)
    add_photograph(world, visit)
    world.grade(visit, second, right=0, left=0)
    assert (waits_for(visit), standing()) == ("adjudication", [("refer", "severe")])
    world.grade(visit, first, right=0, left=0)
    assert (waits_for(visit), standing()) == (None, [("recall", "none")])


def test_an_amendment_needs_a_reason_keeps_the_old_grade_and_moves_the_referral_both_ways(world):
    visit = world.visit()
    world.grade(visit, right=0, left=0)
    with pytest.raises(RefusedError, match="Give the reason"):
        world.grade(visit, reason=" ", right=0, left=3)
    world.grade(visit, reason="Missed beading", right=0, left=3)
    record(world.administrator, visit.person, "booked", day=in_days(7))
    world.grade(visit, reason="New vessels", right=0, left=4)
    assert state_of(visit.person) == ("urgent", "booked")
    world.grade(visit, reason="<i>Wrong case</i>", right=0, left=1)
    assert standing() == [("recall", "mild")]
    assert "&lt;i&gt;Wrong case" in signed_in(world.reader).get(f"/cases/{visit.id}/").text
    assert [each.findings()["left"].stage for each in Reading.objects.all()] == [0, 3, 4, 1]


def test_an_amendment_that_changes_nothing_is_refused_unless_it_overrules_an_earlier_view(world):
    visit = world.visit()
    world.grade(visit, right=0, left=3)
    with pytest.raises(RefusedError, match="changes nothing"):
        world.grade(visit, reason="A slip", right=0, left=3)
    add_photograph(world, visit)
    world.grade(visit, right=0, left=0)
    assert standing() == [("refer", "severe")]
    world.grade(visit, reason="It was dust on the lens", right=0, left=0)
    assert standing() == [("recall", "none")]


def test_an_amendment_does_not_count_as_the_retake(world):
    visit = world.visit()
    world.grade(visit, right=0, left="ungradable")
    world.grade(visit, reason="Saw a microaneurysm", right=1, left="ungradable")
    assert standing() == [("retake", "ungradable")]


def test_amending_to_normal_does_not_call_off_the_second_read(world, sampled):
    world.configure(reading_policy="double")
    visit = world.visit()
    world.readers(2)
    world.grade(visit, right=0, left=4)
    world.grade(visit, reason="Wrong key", right=0, left=0)
    assert (waits_for(visit), standing()) == ("further", [])


def test_amending_to_agree_with_a_colleague_finishes_the_case(world):
    world.configure(reading_policy="double")
    visit = world.visit()
    first, second, _third = world.readers(3)
    world.grade(visit, first, right=0, left=3)
    world.grade(visit, second, right=0, left=1)
    world.grade(visit, second, reason="I see the beading now", right=0, left=3)
    assert FinalGrade.objects.values_list("basis", "stage").get() == ("agreed", 3)


def test_amending_away_from_a_colleague_reopens_the_case_and_refers_meanwhile(world):
    world.configure(reading_policy="double")
    visit = world.visit()
    first, second, third = world.readers(3)
    for reader in (first, second):
        world.grade(visit, reader, right=0, left=1)
    world.grade(visit, first, reason="Missed exudates", right=0, left=2)
    assert (waits_for(visit), standing()) == ("adjudication", [("refer", "moderate")])
    world.grade(visit, third, right=0, left=2)
    with pytest.raises(RefusedError):
        world.grade(visit, second, reason="I still think so", right=0, left=0)
    assert standing() == [("refer", "moderate")]


def test_a_colleague_can_amend_a_final_grade_as_its_adjudicator(world):
    visit = world.visit()
    first, second = world.readers(2)
    world.grade(visit, first, right=0, left=0)
    world.grade(visit, second, reason="Audit", right=3, left=0)
    assert (standing(), FinalGrade.objects.get().basis) == ([("refer", "severe")], "adjudicated")
    with pytest.raises(RefusedError):
        world.grade(visit, first, reason="No", right=0, left=0)
