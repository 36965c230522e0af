"""Leases tasks to workers as `analysis.job_queue` leases jobs, so that a dead worker's task comes due again."""

from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from okulo.analysis.broker import wake_worker
from okulo.validation.models import Task


def enqueue(*tasks: Task) -> None:
    """Adds tasks, and once they are committed wakes a worker that goes on until none is left."""
    Task.objects.bulk_create(tasks)
    transaction.on_commit(lambda: wake_worker(chained=True))


def due_tasks() -> QuerySet[Task]:
    """Lists the tasks that no worker holds, oldest first. A fit is not due while a capture that it needs is waiting."""
    needs_captures = Exists(Task.objects.filter(adaptation=OuterRef("adaptation"), capture__isnull=False))
    is_ready = Q(file__isnull=False) | Q(capture__isnull=False) | ~needs_captures
    return Task.objects.filter(is_ready, due_at__lte=timezone.now()).order_by("due_at", "id")


def lease_next() -> Task | None:
    """Takes the next task. The attempt is committed first, so an image that kills its worker is still counted."""
    # Idle workers ask ten times a second.
    if not Task.objects.exists():
        return None
    while task_id := due_tasks().values_list("id", flat=True).first():
        now = timezone.now()
        until = now + timedelta(seconds=settings.JOB_SECONDS * 1.1)
        if Task.objects.filter(id=task_id, due_at__lte=now).update(due_at=until, attempts=F("attempts") + 1):
            return Task.objects.select_related("file__study", "adaptation", "capture__visit").filter(id=task_id).first()
    return None


def forgive_attempt(task: Task) -> None:
    """Takes back an attempt that failed through no fault of the image."""
    Task.objects.filter(id=task.id).update(attempts=F("attempts") - 1)


def end(task: Task) -> bool:
    """Ends a task. Returns False if it was ended or called off meanwhile, when its result must be thrown away."""
    return bool(Task.objects.filter(id=task.id).delete()[0])
