"""Analysing what arrives, through failures and backlogs."""

import pytest
from django.utils import timezone

from okulo.analysis import job_queue
from okulo.analysis.models import Job, Lane, LesionMap, Result
from okulo.audit.models import Action, Event
from okulo.common.errors import RefusedError
from okulo.grading.models import Priority
from okulo.grading.queue import waiting_for
from okulo.screening.models import Capture
from okulo.vault import store
from okulo_vision.analyser import shared_analyser
from okulo_vision.manifest import BundleError
from okulo_worker.process import process_next
from tests.server.world import healthy, run_jobs, signed_in


def end_leases():
    Job.objects.update(due_at=timezone.now())


def test_a_task_delivered_twice_gives_one_result_that_names_its_bundle(world):
    world.visit(["left"], analysed=False)
    process_next()
    process_next()
    assert shared_analyser().grading_model.id in Result.objects.get().bundle
    assert Event.objects.filter(action=Action.CAPTURE_ANALYSED).count() == 1
    assert not Job.objects.exists()


def test_a_dead_workers_job_waits_for_its_lease_then_runs(world):
    world.visit(["left"], analysed=False)
    assert job_queue.lease_next()
    process_next()
    assert not Result.objects.exists()
    end_leases()
    run_jobs()
    assert Result.objects.get().summary["triage"] == "routine"


def test_a_failing_model_sends_the_image_to_a_person_and_is_never_stage_0(world, monkeypatch):
    def fail(*_arguments):
        raise BundleError("It gave a probability that is not a number.")

    monkeypatch.setattr("okulo_vision.bundle.Bundle.predict_prepared", fail)
    visit = world.visit(["left"], ["right"], analysed=False)
    for _ in range(job_queue.MOST_ATTEMPTS):
        with pytest.raises(BundleError):
            run_jobs()
        end_leases()
    run_jobs()

    assert Result.objects.get().summary == {"triage": "retake"}
    assert waiting_for(world.reader).get().priority == Priority.UNCERTAIN
    reader = signed_in(world.reader)
    assert "Not analysed" in reader.get(f"/cases/{visit.id}/").text
    assert reader.get(f"/images/{visit.captures.get().id}/").status_code == 200


def test_a_long_outage_of_the_store_only_delays_the_result(world, monkeypatch):
    def fail(_descriptor):
        raise OSError("No space left on device")

    world.visit(["left"], analysed=False)
    with monkeypatch.context() as outage:
        outage.setattr("os.fsync", fail)
        for _ in range(job_queue.MOST_ATTEMPTS + 2):
            with pytest.raises(store.StoreUnavailableError):
                run_jobs()
            end_leases()
    run_jobs()
    assert Result.objects.get().summary["triage"] == "routine"


def test_an_unreadable_upload_is_kept_and_explained(world):
    visit = world.visit({"left": healthy()[:5000]})
    assert "cut short" in world.api.get(f"/api/v1/visits/{visit.id}/").json()["captures"][0]["error"]
    assert store.get(Capture.objects.get().upload) == healthy()[:5000]
    with pytest.raises(RefusedError, match="no image to see"):
        world.grade(visit, left=0)
    assert waiting_for(world.reader).count() == 1


def test_one_photograph_for_both_eyes_or_two_people_is_kept_and_flagged(world):
    twice = healthy()
    shared = healthy()
    both_eyes = world.visit({"right": twice, "left": twice})
    first = world.visit({"left": shared}, ["right"])
    world.grade(first, left=0)
    second = world.visit({"left": shared}, ["right"])
    innocent = world.visit(["left"], ["right"])

    assert {each.visit for each in Capture.objects.filter(repeated=True)} == {both_eyes, first, second}
    assert [case.visit for case in waiting_for(world.reader)] == [both_eyes, first, second, innocent]
    assert innocent.case.priority == Priority.ROUTINE
    assert "also given for another eye or person" in signed_in(world.reader).get(f"/cases/{first.id}/").text


def test_a_live_upload_goes_before_a_backlog_and_campaigns_take_turns(world, elsewhere):
    for sender, count, bulk in [(world, 4, True), (elsewhere, 2, True), (world, 1, False)]:
        visit = sender.visit((), analysed=False)
        for _ in range(count):
            sender.put_capture(visit.id, "left", healthy(), bulk=bulk)
    order = [(job.campaign.name, job.lane) for job in iter(job_queue.lease_next, None)]
    north = ("north", Lane.BULK)
    south = ("south", Lane.BULK)
    assert order == [("north", Lane.LIVE), north, south, north, south, north, north]


def test_the_lesion_map_of_a_live_upload_does_not_wait_behind_a_backlog(world, sick):
    visit = world.visit((), analysed=False)
    for eye, bulk in [("right", True), ("left", False)]:
        world.put_capture(visit.id, eye, sick(), bulk=bulk)
    for _ in range(2):
        process_next()
    assert (LesionMap.objects.get().capture.eye, Result.objects.count()) == ("left", 1)
