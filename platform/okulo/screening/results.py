"""Storing what comes of a job. Each step takes the visit's lock, so none can undo an erasure."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction

from okulo.audit import log
from okulo.audit.models import Action
from okulo.screening.job_queue import enqueue
from okulo.screening.models import LESIONS_AFTER, Capture, Job, Lane, LesionMap, Result, Visit
from okulo.screening.priority import lock_visit, reprioritise
from okulo.vault import keys, store
from okulo_worker.vision.kept_image import KeptImage


@transaction.atomic
def keep_image(capture: Capture, image: KeptImage) -> None:
    if not lock_visit(capture.visit).erased:
        _keep(capture, image)


def _keep(capture: Capture, image: KeptImage) -> None:
    store.put(capture.image_name, image.content)
    capture.image, capture.slices = capture.image_name, image.slices
    capture.save(update_fields=["image", "slices"])


@keys.one_key()
def save_result(
    job: Job, summary: dict[str, Any], heat_map: bytes, image: KeptImage, seconds: Mapping[str, float]
) -> None:
    result = Result(capture=job.capture, bundle=summary["bundle"], summary=summary, seconds_by_stage=seconds)
    result.seal("heat_map", heat_map)
    _conclude(job, result, Action.CAPTURE_ANALYSED, image)


def save_failure(job: Job, reason: str) -> None:
    _conclude(job, Result(capture=job.capture, error=reason, summary={"triage": "retake"}), Action.ANALYSIS_FAILED)


@transaction.atomic
def _conclude(job: Job, result: Result, action: Action, image: KeptImage | None = None) -> None:
    capture, summary = result.capture, result.summary
    visit = lock_visit(capture.visit)
    if visit.erased or Result.objects.filter(capture=capture).exists():
        job.delete()
        return
    if image:
        _keep(capture, image)
    result.save(force_insert=True)
    if summary.get("modality") == "fundus" and (summary["referable"] or summary["grade"] or summary["doubtful"]):
        enqueue(capture, LESIONS_AFTER[Lane(job.lane)])
    # A reader who graded this visit before now can't have seen this image.
    reprioritise(visit, news=True)
    _close(job)
    log.record(action, log.SYSTEM, visit.campaign_id, visit.id, f"capture {capture.id} {result.bundle}".strip())


@transaction.atomic
def save_lesion_map(capture: Capture, summary: dict[str, Any], layers: bytes) -> None:
    if not lock_visit(capture.visit).erased:
        lesion_map = LesionMap(capture=capture, summary=summary)
        lesion_map.seal("layers", layers)
        lesion_map.save()


def flag_repeats(capture: Capture) -> None:
    """The same photograph for another eye or person means that somebody's eye was not screened."""
    same = Capture.objects.filter(image_digest=capture.image_digest, visit__campaign=capture.visit.campaign_id)
    if not capture.image_digest or not same.exclude(visit=capture.visit, eye=capture.eye).exists():
        return
    for visit in Visit.objects.filter(id__in=same.filter(repeated=False).values("visit")):
        with transaction.atomic():
            locked = lock_visit(visit)
            if same.filter(visit=visit, repeated=False).update(repeated=True):
                reprioritise(locked, news=True)


@transaction.atomic
def close(job: Job) -> None:
    lock_visit(job.capture.visit)
    _close(job)


def _close(job: Job) -> None:
    """An upload that yielded no image is the only copy, so it stays."""
    if job.capture.image and job.capture.upload:
        Capture.objects.filter(id=job.capture_id).update(upload="")
        store.doom([job.capture.upload])
    job.delete()
