"""Celery's tasks, for server mode."""

from uuid import UUID

from okulo.screening.broker import ANALYSE_TASK, SWEEP_TASK, celery_app, wake_worker
from okulo.screening.jobs import due_jobs
from okulo_worker.jobs.process import process

SWEEP_BATCH = 500


def analyse(capture_id: str) -> None:
    process(UUID(capture_id))


def sweep() -> None:
    for capture_id in due_jobs(SWEEP_BATCH):
        wake_worker(capture_id)


app = celery_app()
app.task(analyse, name=ANALYSE_TASK)
app.task(sweep, name=SWEEP_TASK)
