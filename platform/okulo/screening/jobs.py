"""Leasing analysis jobs and storing what comes of them."""

from datetime import timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import F
from django.utils import timezone

from okulo.audit import log
from okulo.audit.models import Action
from okulo.screening.models import Capture, Job, Result, Visit
from okulo.screening.priority import lock_visit, reprioritise
from okulo.vault import keys, store

MOST_ATTEMPTS = 3


def due_jobs(limit: int) -> list[UUID]:
    return list(Job.objects.filter(due_at__lte=timezone.now()).order_by("due_at").values_list("pk", flat=True)[:limit])


def lease(capture_id: UUID) -> Job | None:
    """The attempt is committed before any work, so an image that kills its worker is still counted."""
    now = timezone.now()
    # A little longer than a worker is allowed to run, so two never hold one job.
    until = now + timedelta(seconds=settings.JOB_SECONDS * 1.1)
    if not Job.objects.filter(pk=capture_id, due_at__lte=now).update(due_at=until, attempts=F("attempts") + 1):
        return None
    return Job.objects.select_related("capture__visit", "capture__result").filter(pk=capture_id).first()


def forgive_attempt(job: Job) -> None:
    Job.objects.filter(pk=job.pk).update(attempts=F("attempts") - 1)


def keep_image(capture: Capture, jpeg: bytes) -> None:
    capture.image = capture.image_name
    store.put(capture.image, jpeg)
    capture.save(update_fields=["image"])


def save_result(capture: Capture, summary: dict[str, Any], heat_map: bytes | None) -> None:
    sealed = keys.seal(heat_map, f"heat-map/{capture.id}") if heat_map else None
    _save(capture, Action.CAPTURE_ANALYSED, bundle=summary["bundle"], summary=summary, sealed_heat_map=sealed)


def save_failure(capture: Capture, reason: str) -> None:
    _save(capture, Action.ANALYSIS_FAILED, error=reason, summary={"triage": "retake"})


@transaction.atomic
def _save(capture: Capture, action: Action, **fields: object) -> None:
    visit = lock_visit(capture.visit)
    result, created = Result.objects.get_or_create(capture=capture, defaults=fields)
    if created:
        # A reader who graded this visit before now can't have seen this image.
        reprioritise(visit, news=True)
        log.record(action, log.SYSTEM, visit.campaign_id, visit.id, f"capture {capture.id} {result.bundle}".strip())


def flag_repeats(capture: Capture) -> None:
    """The same photograph for another eye or person means that somebody's eye was not screened."""
    same = Capture.objects.filter(image_digest=capture.image_digest, visit__campaign=capture.visit.campaign_id)
    if not same.exclude(visit=capture.visit, eye=capture.eye).exists():
        return
    for visit in Visit.objects.filter(id__in=same.filter(repeated=False).values("visit")):
        with transaction.atomic():
            locked = lock_visit(visit)
            if same.filter(visit=visit, repeated=False).update(repeated=True):
                reprioritise(locked, news=True)


def close(job: Job) -> None:
    """An upload that yielded no image is the only copy, so it stays."""
    if job.capture.image and job.capture.upload:
        store.delete(job.capture.upload)
        Capture.objects.filter(id=job.capture_id).update(upload="")
    job.delete()
