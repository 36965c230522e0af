"""Redis only wakes workers, which then ask the job table what is next. What it loses, the sweep makes good."""

import logging
import time
from functools import cache
from typing import TYPE_CHECKING

from django.conf import settings

if TYPE_CHECKING:
    from celery import Celery

WORK_TASK = "okulo.work"
SWEEP_TASK = "okulo.sweep"
SECONDS_TO_LEAVE_A_DEAD_BROKER = 2

logger = logging.getLogger(__name__)
_failed_at = [-float("inf")]


@cache
def celery_app() -> Celery:
    from celery import Celery  # noqa: PLC0415 - embedded mode never needs it

    # Its Django fix-up would open a new database connection for every task.
    app = Celery("okulo", broker=settings.REDIS_URL, fixups=set())
    sweep_seconds = settings.JOB_SECONDS / 4
    app.conf.update(
        task_ignore_result=True,
        task_publish_retry=False,
        task_time_limit=settings.JOB_SECONDS,
        worker_prefetch_multiplier=1,
        worker_hijack_root_logger=False,
        broker_connection_max_retries=None,
        broker_transport_options={"socket_connect_timeout": 1, "socket_timeout": 5},
        beat_schedule={"sweep": {"task": SWEEP_TASK, "schedule": sweep_seconds, "options": {"expires": sweep_seconds}}},
    )
    return app


def wake_worker(*, chained: bool = False) -> None:
    """Tells a worker that there is a job, if there is a broker and it can be reached."""
    if not settings.REDIS_URL or time.monotonic() - _failed_at[0] < SECONDS_TO_LEAVE_A_DEAD_BROKER:
        return
    try:
        with celery_app().pool.acquire(block=True, timeout=1) as connection:
            connection.ensure_connection(max_retries=0)
            celery_app().send_task(WORK_TASK, kwargs={"chained": chained}, connection=connection)
    except Exception:  # noqa: BLE001 - the upload is already durable, and must be acknowledged whatever went wrong
        _failed_at[0] = time.monotonic()
        logger.warning("The broker is unreachable; new jobs wait for the sweep.")
