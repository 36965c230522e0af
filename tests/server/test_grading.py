import re
import uuid
from datetime import timedelta

from dateutil.relativedelta import relativedelta
from django.utils import timezone

from okulo.audit.models import Action, Event
from okulo.campaigns.models import Role
from okulo.care.models import NextStep
from okulo.grading import queue
from okulo.grading.models import Lease, Reading
from okulo.grading.models import Case, Priority
from tests import images
from tests.server.world import days_ago, healthy, run_jobs, signed_in, standing


def test_the_queue_runs_by_urgency_then_age(world, shared_data):
    def visit(image, age):
        return world.visit({"left": image}, ["right"], captured_at=days_ago(age))

    new, old = visit(healthy(), 1), visit(healthy(), 7)
    dark = visit(images.encode(images.retina().point(lambda value: value // 16)), 0)
    sick = visit((shared_data / "captures" / "test_IDRiD_001.jpg").read_bytes(), 0)
    assert list(queue.waiting_for(world.reader)) == [sick, dark, old, new]

    starving = visit(healthy(), 25)
    assert list(queue.waiting_for(world.reader))[:3] == [sick, starving, dark]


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
    assert FollowUp.objects.get().due_on == days_ago(20).date() + relativedelta(months=1)
    assert world.api.get(f"/api/v1/visits/{visit.id}/").json()["follow_up"]["kind"] == "urgent"


def test_the_models_opinion_is_hidden_until_the_reader_has_saved(world):
    visit, reader = world.visit(), signed_in(world.reader)
    heat_map = f"/images/{visit.captures.first().id}/heat-map/"
    assert "Model:" not in reader.get(f"/cases/{visit.id}/").text
    assert reader.get(heat_map).status_code == 403
    assert "Model:" in world.grade(visit, right=0, left=0).text
    assert reader.get(heat_map).content.startswith(b"\x89PNG")


def test_a_skipped_eye_is_not_saved_as_healthy(world):
    assert "Choose a stage" in world.grade(world.visit(), right=0, left={}).text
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
    assert standing() == [("refer", "ungradable")]


def test_grades_are_not_saved_over_an_image_that_the_reader_has_not_seen(world):
    visit = world.visit()
    seen = visit.revision
    world.put_capture(visit.id, "left", healthy())
    assert "changed while you had it open" in world.grade(visit, revision=seen, right=0, left=0).text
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
    world.put_capture(visit.id, "left", healthy())
    run_jobs()
    world.grade(visit, right=0, left=0)
    assert standing() == [("refer", "moderate")]


def test_a_later_visit_closes_a_recall_but_not_a_referral(world):
    first = world.visit(captured_at=days_ago(400))
    world.grade(first, right=0, left=0)
    for age, stage in [(30, 2), (0, 0)]:
        world.grade(world.visit(person=first.person_id, captured_at=days_ago(age)), right=0, left=stage)
    assert standing() == [("refer", "moderate"), ("recall", "none")]


def test_two_readers_get_different_cases_and_an_abandoned_one_comes_back(world):
    first, second = world.visit(), world.visit()
    colleague = world.member("colleague", Role.OPHTHALMOLOGIST)
    assert (queue.take_next(world.reader), queue.take_next(colleague)) == (first, second)
    assert "Your grades were not saved" in world.grade(first, colleague, right=0, left=0).text
    world.grade(second, colleague, right=0, left=0)
    assert queue.take_next(colleague) is None

    Lease.objects.update(until=timezone.now())
    assert queue.take_next(colleague) == first
    world.grade(first, colleague, right=4, left=0)
    assert "already been graded" in world.grade(first, right=0, left=0).text
    assert first.readings.get().reader == colleague


def test_a_wrong_side_is_pointed_out_and_its_correction_audited(world):
    visit, reader = world.visit(["right"]), signed_in(world.reader)
    assert "looks like the other eye" in reader.get(f"/cases/{visit.id}/").text
    page = reader.post(f"/images/{visit.captures.get().id}/side/", {"eye": "left"}, follow=True)
    assert "looks like" not in page.text
    assert Event.objects.get(action=Action.SIDE_CORRECTED).detail.endswith("from right to left")


def test_a_name_shows_only_on_request_as_text_and_is_audited(world):
    visit = world.visit(identity={"name": "<b>Abena</b>"})
    assert "Abena" not in world.grade(visit, right=3, left=0).text
    client, url = signed_in(world.reader), f"/referrals/{FollowUp.objects.get().id}/"
    assert all("Abena" not in client.get(page).text for page in (url, "/referrals/", "/queue/"))
    response = client.post(f"{url}contact/")
    assert "&lt;b&gt;Abena" in response.text
    assert "no-store" in response["Cache-Control"]
    assert Event.objects.get(action=Action.IDENTITY_VIEWED).actor == world.reader.username


def test_the_queue_page_takes_a_fixed_number_of_queries(world, django_assert_max_num_queries):
    for _ in range(30):
        world.visit(analysed=False)
    Visit.objects.update(ready_at=timezone.now())
    reader = signed_in(world.reader)
    with django_assert_max_num_queries(22):
        assert reader.get("/queue/").text.count("/cases/") == 30


def test_filters_narrow_the_list_and_the_next_case(world, sick):
    urgent, routine = world.visit({"left": sick()}, ["right"]), world.visit(["left"], ["right"])
    reader = signed_in(world.reader)
    listed = reader.get("/queue/rows/?priority=3").text
    assert (routine.code in listed, urgent.code in listed) == (True, False)
    assert str(routine.id) in reader.post("/queue/next/?priority=3")["Location"]


def test_a_closed_tab_gives_its_case_up_but_not_after_a_reload(world):
    visit, reader = world.visit(), signed_in(world.reader)
    old, new = (re.search(r'data-hold="(.+?)"', reader.get(f"/cases/{visit.id}/").text)[1] for _ in range(2))
    reader.post(old, {"release": 1})
    assert Lease.objects.exists()
    reader.post(new, {"release": 1})
    assert not Lease.objects.exists()


def test_a_retina_that_could_not_be_seen_is_ungradable_and_then_referred(world):
    person = uuid.uuid4()
    for age, expected in [(20, ("retake", "ungradable")), (0, ("refer", "ungradable"))]:
        visit = world.visit(["left"], person=person, captured_at=days_ago(age))
        world.finish(visit.id, right="no_view")
        world.grade(visit, left=0)
        assert standing() == [expected]


def test_a_failed_attempt_that_was_taken_again_does_not_raise_the_priority(world):
    visit = world.visit((), ["right"])
    for image in (images.encode(images.retina().point(lambda value: value // 16)), healthy()):
        world.put_capture(visit.id, "left", image, field="macula")
    run_jobs()
    assert queue.take_next(world.reader).priority == Priority.ROUTINE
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
    assert "mean a higher stage" in world.grade(visit, right=0, left={"stage": 1, "lesions": ["new_vessels"]}).text
    world.grade(visit, right=0, left={"stage": 0, "lesions": ["haemorrhage"], "others": ["occlusion"], "laser": "on"})
    assert standing() == [("refer", "other")]


def test_assisted_reading_shows_the_model_first_and_is_recorded(world):
    blind, assisted = world.visit(), world.visit()
    world.grade(blind, right=0, left=0)
    world.configure(assisted=True)
    assert "Model:" in signed_in(world.reader).get(f"/cases/{assisted.id}/").text
    world.grade(assisted, right=0, left=0)
    assert list(Reading.objects.values_list("assisted", flat=True)) == [False, True]
