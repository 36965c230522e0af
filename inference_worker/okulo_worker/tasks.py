"""Defines Celery's tasks, for server mode."""

from celery.signals import task_prerun
from django.db import close_old_connections
from kombu.transport.redis import Channel

from okulo.analysis import heartbeat
from okulo.analysis.broker import SWEEP_TASK, WORK_TASK, celery_app, wake_worker
from okulo.analysis.job_queue import due_jobs
from okulo.validation.task_queue import due_tasks
from okulo_worker.process import process_next

SWEEP_BATCH = 32


def work(*, chained: bool = False) -> None:
    """Does one job, so that Celery's time limit is a job's. A chained task sends another, until no job is left."""
    if process_next() and chained:
        wake_worker(chained=True)


def sweep() -> None:
    """Wakes workers for the jobs that are due, in case their own messages were lost."""
    heartbeat.beat(heartbeat.WORKER)
    for _ in due_jobs()[:SWEEP_BATCH] or due_tasks()[:SWEEP_BATCH]:
        wake_worker(chained=True)


# Handing back held messages crashes a worker whose Redis has just died, and the sweep replaces them anyway.
Channel.do_restore = False
app = celery_app()
task_prerun.connect(close_old_connections)
app.task(work, name=WORK_TASK)
app.task(sweep, name=SWEEP_TASK)
