"""Whose job a worker does next."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import F, QuerySet
from django.dispatch import Signal
from django.utils import timezone

from okulo.analysis.broker import wake_worker
from okulo.analysis.models import Job, Lane
from okulo.screening.models import Capture

MOST_ATTEMPTS = 3

# Sent with `job_id` and `until` just before a lease is taken. The two together name that lease and no other.
about_to_lease = Signal()


def on_capture_received(capture: Capture, *, bulk: bool, **_signal: object) -> None:
    """Queues the analysis of a new capture."""
    enqueue(capture, Lane.BULK if bulk else Lane.LIVE)


def enqueue(capture: Capture, lane: Lane, grading_model: str = "") -> None:
    """Adds a job in its campaign's next round, and wakes a worker once it is committed."""
    campaign_id = capture.visit.campaign_id
    rounds = Job.objects.filter(lane=lane).order_by("round").values_list("round", flat=True)
    last_own = rounds.filter(campaign=campaign_id).last()
    # A job that is failing keeps its old round, which mustn't let a newcomer's whole backlog in ahead of the rest.
    current = rounds.filter(attempts=0).first() or 0
    turn = current if last_own is None else max(current, last_own + 1)
    Job.objects.create(
        capture=capture,
        lane=lane,
        campaign_id=campaign_id,
        round=turn,
        grading_model=grading_model,
        due_at=timezone.now(),
    )
    transaction.on_commit(wake_worker)


def due_jobs() -> QuerySet[Job]:
    """Lists the jobs that no worker holds, in the order in which they are done."""
    return Job.objects.filter(due_at__lte=timezone.now()).order_by("lane", "round", "id")


def lease_next() -> Job | None:
    """Takes the next job. The attempt is committed first, so an image that kills its worker is still counted."""
    while job_id := due_jobs().values_list("id", flat=True).first():
        # A little longer than a worker is allowed to run, so two never hold one job.
        until = timezone.now() + timedelta(seconds=settings.JOB_SECONDS * 1.1)
        about_to_lease.send(Job, job_id=job_id, until=until)
        if due_jobs().filter(id=job_id).update(due_at=until, attempts=F("attempts") + 1):
            return Job.objects.select_related("campaign", "capture__visit", "capture__result").filter(id=job_id).first()
    return None


def end_lease(job_id: int, until: datetime) -> None:
    """Makes a dead worker's job due at once. The attempt still counts, since the image may be what killed it."""
    Job.objects.filter(id=job_id, due_at=until, attempts__lte=MOST_ATTEMPTS).update(due_at=timezone.now())


def forgive_attempt(job: Job) -> None:
    """Takes back an attempt that failed through no fault of the image."""
    Job.objects.filter(id=job.id).update(attempts=F("attempts") - 1)
