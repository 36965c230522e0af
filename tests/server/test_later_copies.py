"""A bulk upload's result comes before the readers' copy, and no reader is the worse for it."""

import pytest
from django.db.models import F
from django.utils import timezone

from okulo.analysis import job_queue, later_copies, results
from okulo.analysis.models import Job, Lane, Result
from okulo.common.errors import RefusedError
from okulo.grading.queue import waiting_for
from okulo.pictures.originals import analyse_again
from okulo.screening.models import Capture
from okulo.vault import store
from okulo_worker.process import process_next
from tests.server.world import healthy, run_jobs, signed_in


def bulk_visit(world, **eyes):
    visit = world.visit((), analysed=False)
    for eye, image in (eyes or {"left": healthy()}).items():
        world.put_capture(visit.id, eye, image, bulk=True)
    world.finish(visit.id)
    return visit


def test_every_result_comes_first_and_a_case_is_offered_only_with_the_same_copy_as_ever(world):
    visits = [bulk_visit(world), bulk_visit(world)]
    process_next()
    process_next()
    assert [each.summary["triage"] for each in Result.objects.all()] == ["routine"] * 2
    assert not waiting_for(world.reader).exists()
    assert "has not been made yet" in signed_in(world.reader).get(f"/cases/{visits[0].id}/").text
    with pytest.raises(RefusedError, match="no image to see"):
        world.grade(visits[0], left=0)

    run_jobs()
    assert waiting_for(world.reader).count() == 2
    assert not Job.objects.exists()
    world.visit(["left"])
    [_copy] = {store.get(each.image) for each in Capture.objects.all()}


def test_an_urgent_eye_has_its_copy_at_once_and_hurries_its_fellows(world, sick):
    visit = bulk_visit(world, left=healthy(), right=sick())
    bulk_visit(world)
    for _ in range(3):
        process_next()
    assert all(each.is_viewable for each in visit.captures.all())
    assert Result.objects.count() == 2


def test_no_copy_waits_long_behind_an_endless_import(world):
    first = bulk_visit(world)
    process_next()
    second = bulk_visit(world)
    Job.objects.update(created_at=F("created_at") - later_copies.LONGEST_DELAY)
    later_copies.hurry_old_copies()
    process_next()
    assert first.captures.get().is_viewable
    process_next()
    assert second.captures.get().is_viewable


def test_a_worker_that_was_thought_dead_does_not_end_the_copys_job(world):
    bulk_visit(world)
    stale = job_queue.lease_next()
    Job.objects.update(due_at=timezone.now())
    process_next()
    results.close_job(stale)
    assert Job.objects.get().lane == Lane.COPIES


def test_analysing_again_meanwhile_leaves_one_copy_and_one_result(world):
    visit = bulk_visit(world)
    process_next()
    analyse_again(world.reader, visit.captures.get())
    process_next()
    world.grade(visit, left=0)
    run_jobs()
    assert (Job.objects.count(), Result.objects.count(), waiting_for(world.reader).count()) == (0, 1, 0)


def test_the_result_stands_if_the_upload_is_lost_before_its_copy_is_made(world):
    capture = bulk_visit(world).captures.get()
    process_next()
    store.delete(capture.upload)
    run_jobs()
    capture.refresh_from_db()
    assert (capture.result.summary["triage"], capture.upload_damage, capture.image) == ("routine", "missing", "")
