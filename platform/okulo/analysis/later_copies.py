"""Lets a bulk upload have its result before the readers' copy, which takes longer to make than the analysis.

The job stays in the table, and the upload in the store, until the copy is made. Its case is not offered meanwhile.
"""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from okulo.analysis.broker import wake_worker
from okulo.analysis.models import Job, Lane
from okulo.clinical.model_results import ModelResult, Triage
from okulo.screening.models import Capture

# Less than the quarter of an hour after which a case is offered to readers whatever it lacks.
LONGEST_DELAY = timedelta(minutes=10)


def copy_can_wait(job: Job, result: ModelResult) -> bool:
    """Says whether a file of one picture may have its result stored now, and its copy made later."""
    is_recent_bulk = job.lane == Lane.BULK and job.created_at > timezone.now() - LONGEST_DELAY
    is_new = not (job.again or job.capture.image)
    return is_recent_bulk and is_new and result.photograph is not None and result.triage != Triage.URGENT


def put_off_copy(job: Job, retina: dict[str, Any]) -> bool:
    """Sends a job back to wait behind the analyses. Returns False if another worker has already moved it on."""
    analysing = Job.objects.filter(id=job.id, retina__isnull=True)
    transaction.on_commit(wake_worker)
    return bool(analysing.update(lane=Lane.COPIES, retina=retina, attempts=0, due_at=timezone.now()))


def awaiting_copy(captures: Iterable[Capture]) -> list[Capture]:
    """Keeps the captures that the model has judged, and that readers can't see yet."""
    return [each for each in captures if not each.image and hasattr(each, "result") and not each.result.error]


def hurry_copies(captures: Iterable[Capture]) -> None:
    """Has these copies made next, since a reader is about to want them."""
    Job.objects.filter(capture__in=captures, lane=Lane.COPIES).update(lane=Lane.LIVE)


def hurry_old_copies() -> None:
    """Puts each copy that has waited its longest back in its first place, ahead of the uploads that came after it."""
    old = Job.objects.filter(lane=Lane.COPIES, created_at__lt=timezone.now() - LONGEST_DELAY)
    # Reading first spares SQLite's one write lock.
    if old.exists():
        old.update(lane=Lane.BULK)
