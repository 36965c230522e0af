"""What the case page says after saving, and what it does with remarks that it can't take."""

import json

import pytest
from django.utils.html import strip_tags

from okulo.campaigns.models import Role
from okulo.grading.models import Reading
from tests.server.world import days_ago, healthy, run_jobs, signed_in


def save(reader, visit, right, **more):
    visit.refresh_from_db()
    form = {"revision": visit.case.revision, "right-stage": right, "left-stage": 0} | more
    return signed_in(reader).post(f"/cases/{visit.id}/", form, headers={"X-Requested-With": "fetch"})


def line_after_saving(reader, visit, right):
    return " ".join(strip_tags(save(reader, visit, right).json()["outcome"]).split())


def test_the_line_follows_a_case_through_two_reads_that_differ(world):
    world.configure(reading_policy="double")
    first, second, _third = world.readers(3)
    visit = world.visit()
    line = line_after_saving(first, visit, 4)
    assert "Provisional: Urgent referral" in line
    assert "Another reader will see this case" in line
    line = line_after_saving(second, visit, 0)
    assert "A referral from an earlier read still stands: Urgent referral" in line
    assert "an ophthalmologist will adjudicate" in line


def test_a_normal_grade_never_says_recall_of_someone_who_is_still_referred(world):
    earlier = world.visit(captured_at=days_ago(40))
    world.grade(earlier, right=3, left=0)
    line = line_after_saving(world.reader, world.visit(person=earlier.person_id), 0)
    assert "still stands: Referral" in line
    assert "Recall" not in line

    assert world.put_capture(earlier.id, "left", healthy()).status_code == 201
    run_jobs()
    assert "A referral from an earlier read still stands" in line_after_saving(world.reader, earlier, 0)


def test_the_line_keeps_quiet_about_a_visit_that_the_reader_may_yet_read_blind(world):
    world.configure(reading_policy="double")
    first, second, _third = world.readers(3)
    earlier = world.visit(captured_at=days_ago(5))
    later = world.visit(person=earlier.person_id)
    world.grade(earlier, first, right=4, left=0)
    world.grade(later, first, right=1, left=0)
    line = line_after_saving(second, later, 1)
    assert "By this visit alone: Recall" in line
    assert "Urgent" not in line


def test_a_grader_is_not_told_that_a_colleague_has_a_case_that_waits_for_a_doctor(world):
    first = world.member("first-grader", Role.GRADER)
    second = world.member("second-grader", Role.GRADER)
    visit = world.visit()
    world.grade(visit, first, right=4, left=0)
    page = signed_in(second).get(f"/cases/{visit.id}/").text
    assert "An ophthalmologist will read this case next" in page
    assert "Urgent referral" not in page


@pytest.mark.parametrize(
    ("remarks", "says"),
    [
        ({"note": "a" * 10_001}, "10,000 characters"),
        ({"marks": json.dumps([{"capture": "", "x": 0, "y": 0, "note": "a" * 10_001}])}, "10,000 characters"),
        ({"marks": json.dumps([{"capture": "", "x": 0, "y": 0, "note": "", "slice": "first"}])}, "not valid"),
    ],
)
def test_remarks_that_cannot_be_kept_whole_are_refused_and_never_cut(world, remarks, says):
    assert says in save(world.reader, world.visit(), 0, **remarks).json()["message"]
    assert not Reading.objects.exists()
