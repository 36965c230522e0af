"""Runs the embedded worker, which reads the job table itself."""

import faulthandler
import logging
import time
from typing import NoReturn

from django.conf import settings
from django.db import close_old_connections

from okulo.analysis.job_queue import about_to_lease
from okulo_worker.process import process_next
from okulo_worker.slots import Slot, free_dead_workers_jobs

IDLE_SECONDS = 0.1
SECONDS_BETWEEN_CHECKS = 1

logger = logging.getLogger(__name__)


def work_forever() -> NoReturn:
    slot = Slot.take_first_free()
    about_to_lease.connect(slot.note_lease)
    next_check = time.monotonic()
    while True:
        # Ends the process even when it hangs inside a decoder. `okulo serve` then starts another.
        faulthandler.dump_traceback_later(settings.JOB_SECONDS, exit=True)
        try:
            if time.monotonic() >= next_check:
                next_check = time.monotonic() + SECONDS_BETWEEN_CHECKS
                free_dead_workers_jobs(slot)
            if not process_next():
                time.sleep(IDLE_SECONDS)
        except Exception:
            logger.exception("A job failed, and will be tried again when its lease ends.")
            close_old_connections()
            time.sleep(1)
