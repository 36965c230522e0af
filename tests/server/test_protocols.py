import uuid

import pytest

from okulo.care.models import FollowUp
from okulo.grading import protocol, queue
from okulo.grading.models import FinalGrade, Reading
from tests.server.world import healthy, run_jobs, signed_in, standing


@pytest.fixture
def sampled(monkeypatch):
    def choose(answer):
        monkeypatch.setattr(protocol, "is_sampled", lambda *_: answer)

    choose(False)
    return choose


def waits_for(visit):
    visit.refresh_from_db()
    return visit.turn if visit.unread else None


def test_about_one_case_in_ten_is_sampled(world):
    assert 160 < sum(protocol.is_sampled("second read", uuid.UUID(int=number)) for number in range(2000)) + 20 < 280


@pytest.mark.parametrize(
    ("name", "in_sample", "reads", "turns", "basis"),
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
def test_each_protocol_asks_for_its_readers(world, sampled, name, in_sample, reads, turns, basis):
    world.configure(protocol=name)
    sampled(in_sample)
    visit = world.visit()
    for reader, stage, turn in zip(world.readers(len(reads)), reads, turns, strict=True):
        assert not FollowUp.objects.exists()
        assert queue.take_next(reader) == visit
        world.grade(visit, reader, right=0, left=stage)
        assert waits_for(visit) == turn
        assert queue.take_next(reader) is None
    assert FinalGrade.objects.values_list("basis", "stage").get() == (basis, reads[-1])
    assert standing()[0][0] == ("refer" if reads[-1] == 2 else "recall")


def test_a_second_reader_is_blind_and_the_adjudicator_sees_both_reads(world):
    world.configure(protocol="double")
    visit, (first, second, third) = world.visit(), world.readers(3)
    world.grade(visit, first, right=0, left=3)
    assert "already been graded" in world.grade(visit, first, right=0, left=3).text
    for path in (f"/cases/{visit.id}/", f"/people/{visit.person_id}/"):
        page = signed_in(second).get(path).text
        assert not any(text in page for text in ("north-reader", "<strong>Severe", "Model:"))
    world.grade(visit, second, right=0, left=1)
    assert "already been graded" in world.grade(visit, first, right=0, left=3).text
    page = signed_in(third).get(f"/cases/{visit.id}/").text
    assert all(text in page for text in ("north-reader", "reader-2", "<strong>Severe", "<strong>Mild"))
    assert "Model:" not in page


def test_a_blind_read_that_comes_late_is_not_taken_for_the_adjudication(world):
    world.configure(protocol="double")
    visit, (first, second, late) = world.visit(), world.readers(3)
    world.grade(visit, first, right=0, left=3)
    world.grade(visit, second, right=0, left=1)
    form = {"revision": visit.revision, "seen": "", "right-stage": 0, "left-stage": 0}
    assert signed_in(late).post(f"/cases/{visit.id}/", form).status_code == 409


@pytest.mark.parametrize(("stage", "turn"), [(0, "further"), ("ungradable", "further"), (2, None)])
def test_clearing_an_eye_that_the_model_calls_sight_threatening_needs_a_second_reader(world, sick, stage, turn):
    visit = world.visit({"right": healthy(), "left": sick()})
    world.grade(visit, right=2, left=stage)
    assert waits_for(visit) == turn


def test_an_urgent_finding_is_referred_at_the_first_read_and_withdrawn_only_by_the_adjudicator(world):
    world.configure(protocol="double")
    visit, (first, second, third) = world.visit(), world.readers(3)
    world.grade(visit, first, right=4, left=0)
    assert world.api.get(f"/api/v1/visits/{visit.id}/").json()["follow_up"]["kind"] == "urgent"
    assert queue.take_next(second).priority == 0
    world.grade(visit, second, right=0, left=0)
    assert standing() == [("urgent", "proliferative")]
    world.grade(visit, third, right=0, left=0)
    assert standing() == [("recall", "none")]


def test_disease_that_was_never_settled_is_not_lost_to_a_retake(world, sampled):
    world.configure(protocol="double")
    visit, (first, second) = world.visit(), world.readers(2)
    world.grade(visit, first, right=0, left=3)
    world.put_capture(visit.id, "left", healthy())
    run_jobs()
    world.grade(visit, second, right=0, left=0)
    assert (waits_for(visit), standing()) == ("further", [])


def test_an_amendment_needs_a_reason_keeps_the_old_grade_and_moves_the_referral_both_ways(world):
    visit = world.visit()
    world.grade(visit, right=0, left=0)
    assert "Give the reason" in world.grade(visit, reason=" ", right=0, left=3).text
    world.grade(visit, reason="Missed beading", right=0, left=3)
    referral = FollowUp.objects.get(outcome="")
    world.admin.post(f"/referrals/{referral.id}/", {"what": "booked", "day": "2099-01-01"})
    world.grade(visit, reason="New vessels", right=0, left=4)
    assert FollowUp.objects.values_list("id", "kind", "status").get(outcome="") == (referral.id, "urgent", "booked")
    page = world.grade(visit, reason="<i>Wrong case</i>", right=0, left=1)
    assert standing() == [("recall", "mild")]
    assert "&lt;i&gt;Wrong case" in page.text
    assert [each.findings()["left"].stage for each in Reading.objects.all()] == [0, 3, 4, 1]


def test_an_amendment_does_not_count_as_the_retake(world):
    visit = world.visit()
    world.grade(visit, right=0, left="ungradable")
    world.grade(visit, reason="Saw a microaneurysm", right=1, left="ungradable")
    assert standing() == [("retake", "ungradable")]


def test_amending_away_from_a_colleague_reopens_the_case_and_refers_meanwhile(world):
    world.configure(protocol="double")
    visit, (first, second, third) = world.visit(), world.readers(3)
    for reader in (first, second):
        world.grade(visit, reader, right=0, left=1)
    world.grade(visit, first, reason="Missed exudates", right=0, left=2)
    assert (waits_for(visit), standing()) == ("adjudication", [("refer", "moderate")])
    world.grade(visit, third, right=0, left=2)
    assert world.grade(visit, second, reason="I still think so", right=0, left=1).status_code == 409
    assert standing() == [("refer", "moderate")]


def test_a_colleague_can_amend_a_final_grade_as_its_adjudicator(world):
    visit, (first, second) = world.visit(), world.readers(2)
    world.grade(visit, first, right=0, left=0)
    world.grade(visit, second, reason="Audit", right=3, left=0)
    assert (standing(), FinalGrade.objects.get().basis) == ([("refer", "severe")], "adjudicated")
    assert world.grade(visit, first, reason="No", right=0, left=0).status_code == 409
