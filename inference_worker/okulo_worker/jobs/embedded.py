"""The embedded worker, which reads the job table itself."""

import faulthandler
import logging
import time
from typing import NoReturn

from django.conf import settings
from django.db import close_old_connections

from okulo_worker.jobs.process import process_next

IDLE_SECONDS = 0.1

logger = logging.getLogger(__name__)


def work_forever() -> NoReturn:
    while True:
        # Ends the process even when it hangs inside a decoder. `okulo serve` then starts another.
        faulthandler.dump_traceback_later(settings.JOB_SECONDS, exit=True)
        try:
            if not process_next():
                time.sleep(IDLE_SECONDS)
        except Exception:
            logger.exception("A job failed, and will be tried again when its lease ends.")
            close_old_connections()
            time.sleep(1)
