"""The queue, and saving one reader's grades."""

import re
import uuid
from datetime import timedelta

import pytest
from django.utils import timezone

from okulo.audit.models import Action, Event
from okulo.campaigns.models import Role
from okulo.care.models import NextStep
from okulo.common.errors import RefusedError
from okulo.grading import queue
from okulo.grading.models import Case, Lease, Priority, Reading
from okulo.pictures.damage import check_files
from tests import images
from tests.server.reading import add_photograph, adopt_preset
from tests.server.world import days_ago, healthy, run_jobs, signed_in, standing


def waiting(world):
    return [case.visit for case in queue.waiting_for(world.reader)]


def test_the_queue_runs_by_urgency_then_age(world, shared_data):
    def visit(image, age):
        return world.visit({"left": image}, ["right"], captured_at=days_ago(age))

    new = visit(healthy(), 1)
    old = visit(healthy(), 7)
    dark = visit(images.encode(images.retina().point(lambda value: value // 16)), 0)
    sick = visit((shared_data / "captures" / "test_IDRiD_001.jpg").read_bytes(), 0)
    assert waiting(world) == [sick, dark, old, new]

    starving = visit(healthy(), 25)
    assert waiting(world)[:3] == [sick, starving, dark]


def test_a_visit_whose_phone_goes_quiet_is_still_read(world, monkeypatch):
    visit = uuid.uuid4()
    world.put_visit(visit)
    world.put_capture(visit, "left", healthy())
    run_jobs()
    assert not queue.waiting_for(world.reader).exists()
    later = timezone.now() + timedelta(minutes=16)
    monkeypatch.setattr(timezone, "now", lambda: later)
    assert queue.take_next(world.reader).id == visit


def test_the_due_date_runs_from_capture_not_upload(world):
    visit = world.visit(captured_at=days_ago(20))
    world.grade(visit, right=0, left={"stage": 2, "oedema": "centre"})
    assert NextStep.objects.get().due_on == timezone.localdate(days_ago(20)) + timedelta(30)
    assert world.api.get(f"/api/v1/visits/{visit.id}/").json()["follow_up"]["kind"] == "urgent"


def test_the_models_opinion_is_hidden_until_the_reader_has_saved(world):
    visit = world.visit()
    reader = signed_in(world.reader)
    heat_map = f"/images/{visit.captures.first().id}/heat-map/"
    assert "Model:" not in reader.get(f"/cases/{visit.id}/").text
    assert reader.get(heat_map).status_code == 403
    assert "Model:" in world.post_grades(visit, right=0, left=0).text
    assert reader.get(heat_map).content.startswith(b"\x89PNG")


def test_a_skipped_eye_is_not_saved_as_healthy(world):
    with pytest.raises(RefusedError, match="Left eye: Choose a stage"):
        world.grade(world.visit(), right=0, left={})
    assert not Reading.objects.exists()


def test_a_missing_eye_is_incomplete_unless_recorded_absent(world):
    world.grade(world.visit(["left"]), left=0)
    world.grade(world.visit(["left"], ["right"]), left=0)
    world.grade(world.visit(["unknown"]), unknown=0)
    assert standing() == [("retake", "incomplete"), ("recall", "none"), ("retake", "incomplete")]


def test_an_eye_still_ungradable_after_its_retake_is_referred(world):
    visit = world.visit()
    world.grade(visit, right=0, left="ungradable")
    assert standing() == [("retake", "ungradable")]
    world.put_capture(visit.id, "left", healthy())
    run_jobs()
    assert queue.take_next(world.reader) == visit
    world.grade(visit, right=0, left="ungradable")
    assert standing() == [("refer", "still_unclear")]


def test_grades_are_not_saved_over_an_image_that_the_reader_has_not_seen(world):
    visit = world.visit()
    seen = visit.case.revision
    world.put_capture(visit.id, "left", healthy())
    with pytest.raises(RefusedError, match="changed while you had it open"):
        world.grade(visit, revision=seen, right=0, left=0)
    assert not Reading.objects.exists()


def test_a_milder_second_reading_never_cancels_a_referral_but_a_worse_one_hastens_it(world):
    visit = world.visit()
    for stage, expected in [(3, ("refer", "severe")), (0, ("refer", "severe")), (4, ("urgent", "proliferative"))]:
        world.put_capture(visit.id, "left", healthy())
        run_jobs()
        world.grade(visit, right=0, left=stage)
        assert standing() == [expected]


def test_a_referral_for_disease_survives_the_retake_of_the_other_eye(world):
    visit = world.visit()
    world.grade(visit, right=2, left="ungradable")
    add_photograph(world, visit)
    world.grade(visit, right=0, left=0)
    assert standing() == [("refer", "moderate")]


def test_a_later_visit_closes_a_recall_but_not_a_referral(world):
    first = world.visit(captured_at=days_ago(400))
    world.grade(first, right=0, left=0)
    for age, stage in [(30, 2), (0, 0)]:
        world.grade(world.visit(person=first.person_id, captured_at=days_ago(age)), right=0, left=stage)
    assert standing() == [("refer", "moderate")]


def test_two_readers_get_different_cases_and_an_abandoned_one_comes_back(world):
    first = world.visit()
    second = world.visit()
    colleague = world.member("colleague", Role.OPHTHALMOLOGIST)
    assert (queue.take_next(world.reader), queue.take_next(colleague)) == (first, second)
    with pytest.raises(RefusedError, match="Your grades were not saved"):
        world.grade(first, colleague, right=0, left=0)
    world.grade(second, colleague, right=0, left=0)
    assert queue.take_next(colleague) is None

    Lease.objects.update(until=timezone.now())
    assert queue.take_next(colleague) == first
    world.grade(first, colleague, right=4, left=0)
    with pytest.raises(RefusedError, match="already been graded"):
        world.grade(first, right=0, left=0)
    assert first.readings.get().reader == colleague


def test_a_wrong_side_is_pointed_out_and_its_correction_audited(world):
    visit = world.visit(["right"])
    reader = signed_in(world.reader)
    assert "looks like the other eye" in reader.get(f"/cases/{visit.id}/").text
    page = reader.post(f"/images/{visit.captures.get().id}/side/", {"eye": "left"}, follow=True)
    assert "looks like" not in page.text
    assert Event.objects.get(action=Action.SIDE_CORRECTED).detail.endswith("from right to left")


def test_the_reading_pages_show_no_name(world):
    visit = world.visit(identity={"name": "Abena"})
    client = signed_in(world.reader)
    assert all("Abena" not in client.get(page).text for page in ("/queue/", f"/cases/{visit.id}/"))
    assert "Abena" not in world.post_grades(visit, right=3, left=0).text


def test_the_queue_page_takes_a_fixed_number_of_queries(world, django_assert_max_num_queries):
    for _ in range(30):
        world.visit(analysed=False)
    Case.objects.update(ready_at=timezone.now())
    reader = signed_in(world.reader)
    with django_assert_max_num_queries(24):
        assert reader.get("/queue/").text.count("/cases/") == 30


def test_filters_narrow_the_list_and_the_next_case(world, sick):
    urgent = world.visit({"left": sick()}, ["right"])
    routine = world.visit(["left"], ["right"])
    reader = signed_in(world.reader)
    listed = reader.get("/queue/rows/?priority=3").text
    assert (routine.code in listed, urgent.code in listed) == (True, False)
    assert str(routine.id) in reader.post("/queue/next/?priority=3")["Location"]


def test_a_closed_tab_gives_its_case_up_but_not_after_a_reload(world):
    visit = world.visit()
    reader = signed_in(world.reader)
    old, new = (re.search(r'data-hold="(.+?)"', reader.get(f"/cases/{visit.id}/").text)[1] for _ in range(2))
    reader.post(old, {"release": 1})
    assert Lease.objects.exists()
    reader.post(new, {"release": 1})
    assert not Lease.objects.exists()


def test_a_retina_that_could_not_be_seen_is_ungradable_and_then_referred(world):
    person = uuid.uuid4()
    for age, expected in [(20, ("retake", "ungradable")), (0, ("refer", "still_unclear"))]:
        visit = world.visit(["left"], person=person, captured_at=days_ago(age))
        world.finish(visit.id, right="no_view")
        world.grade(visit, left=0)
        assert standing() == [expected]


def test_a_failed_attempt_that_was_taken_again_does_not_raise_the_priority(world):
    visit = world.visit((), ["right"])
    for image in (images.encode(images.retina().point(lambda value: value // 16)), healthy()):
        world.put_capture(visit.id, "left", image, field="macula")
    run_jobs()
    assert queue.take_next(world.reader).case.priority == Priority.ROUTINE
    assert signed_in(world.reader).get(f"/cases/{visit.id}/").text.count("data-capture=") == 2


def test_where_every_attempt_is_poor_the_reader_gets_them_all_with_the_best_first(world):
    visit = world.visit((), ["right"])
    for share in (40, 9, 20):
        world.put_capture(visit.id, "left", images.encode(images.retina().point(lambda value, n=share: value // n)))
    run_jobs()
    assert not any(each.result.summary["gradable"] for each in visit.captures.all())
    shown = re.findall(r'data-capture="(.+?)"', signed_in(world.reader).get(f"/cases/{visit.id}/").text)
    scores = [visit.captures.get(id=each).result.summary["p_gradable"] for each in shown]
    assert scores == sorted(set(scores), reverse=True)
    assert len(scores) == 3


def test_ticked_lesions_cannot_be_saved_under_a_milder_stage(world):
    visit = world.visit()
    with pytest.raises(RefusedError, match="mean a higher stage"):
        world.grade(visit, right=0, left={"stage": 1, "lesions": ["new_vessels"]})
    world.grade(visit, right=0, left={"stage": 0, "lesions": ["haemorrhage"], "others": ["occlusion"], "laser": True})
    assert standing() == [("refer", "other")]


def test_assisted_reading_shows_the_model_first_and_is_recorded(world):
    blind = world.visit()
    assisted = world.visit()
    world.grade(blind, right=0, left=0)
    world.configure(assisted=True)
    assert "Model:" in signed_in(world.reader).get(f"/cases/{assisted.id}/").text
    world.grade(assisted, right=0, left=0)
    assert list(Reading.objects.values_list("assisted", flat=True)) == [False, True]


def test_an_eye_whose_only_image_is_damaged_cannot_be_graded_as_seen(world, tmp_path):
    visit = world.visit()
    capture = visit.captures.get(eye="left")
    (tmp_path / capture.image).write_bytes(b"rot")
    check_files(capture)
    with pytest.raises(RefusedError, match="Left eye: There is no image to see"):
        world.grade(visit, right=0, left=0)
    world.grade(visit, right=0, left={"stage": 0, "ungradable": True})
    assert standing() == [("retake", "ungradable")]


def test_a_scan_must_be_graded_and_a_damaged_one_is_not_normal(world):
    visit = world.visit()
    visit.captures.filter(eye="left").update(slices=5, image_damage="damaged")
    for scan, problem in [("", "Grade the OCT scan"), ("normal", "mark it unreadable")]:
        with pytest.raises(RefusedError, match=problem):
            world.grade(visit, right=0, left={"photographed": False, "scan": scan})
    world.grade(visit, right=0, left={"photographed": False, "scan": "unreadable"})
    assert standing() == [("retake", "unreadable_scan")]


def test_a_reading_keeps_the_words_of_the_scheme_that_it_was_made_under(world):
    before = world.grade(world.visit(["left"], ["right"]), left={"stage": 3, "oedema": "non_centre"})
    adopt_preset(world, "english")
    visit = world.visit(["left"], ["right"])
    with pytest.raises(RefusedError, match="no such stage"):
        world.grade(visit, left=2)
    after = world.grade(visit, left={"stage": 3, "oedema": "non_centre"})
    labels = [(each.eyes.get().stage_label, each.eyes.get().oedema_label) for each in (before, after)]
    assert labels == [("Severe", "Away from centre"), ("R2 Pre-proliferative", "M1 Maculopathy")]


def test_an_urgent_arrival_comes_ahead_of_the_case_already_fetched_unless_it_is_held(world, sick):
    world.visit()
    fetched = queue.take_next(world.reader)
    assert not queue.urgent_ahead_of(world.reader, fetched)
    urgent = world.visit({"left": sick()})
    assert queue.urgent_ahead_of(world.reader, fetched)
    assert not queue.urgent_ahead_of(world.reader, urgent)
    assert queue.take_next(world.readers(2)[1]) == urgent
    assert not queue.urgent_ahead_of(world.reader, fetched)


def test_poor_sight_is_read_sooner_since_its_referral_waits_for_the_grade(world):
    visit = world.visit(["left"], ["right"], context={"acuity_left": "CF"})
    assert visit.case.priority == Priority.REFER


def test_a_readers_recent_cases_are_their_own_as_they_now_stand_and_newest_first(world):
    first, second, anothers = (world.visit(["left"], ["right"]) for _ in range(3))
    world.grade(first, left=0)
    other = world.grade(second, left=0)
    world.grade(anothers, world.readers(2)[1], left=0)
    amended = world.grade(first, reason="A slip", left=1)
    assert list(Reading.objects.recent_by(world.reader)) == [amended, other]


def test_late_and_unfinished_cases_are_found(world, sick):
    late, _in_time = (world.visit(["left"], ["right"], captured_at=days_ago(age)) for age in (22, 20))
    urgent = world.visit({"left": sick()}, captured_at=days_ago(2))
    world.put_visit(unfinished := uuid.uuid4(), captured_at=days_ago(2))
    assert {case.visit for case in Case.objects.overdue()} == {late, urgent}
    assert Case.objects.unfinished().get().visit_id == unfinished
