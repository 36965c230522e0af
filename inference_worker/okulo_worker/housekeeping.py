"""What runs by the clock. Each chore has a thread, so a slow mail server delays nothing else."""

import logging
import threading
import time
from collections.abc import Callable

from django.db import close_old_connections

from okulo.analysis import heartbeat, later_copies
from okulo.campaigns import server_clock
from okulo.campaigns.time_zone import follow_time_zone
from okulo.care import reminders, sending
from okulo.emr import deliveries
from okulo.exchange.roster import drafts
from okulo.grading import calibrations, rejudging
from okulo.grading.clearance import clear_routine_cases
from okulo.pictures import damage, originals
from okulo.privacy import retention
from okulo.reporting.snapshots import refresh_stale
from okulo.validation import studies
from okulo.vault.store import delete_pending
from okulo_worker import clock_repair, safekeeping

logger = logging.getLogger(__name__)


def _send_notices() -> None:
    reminders.queue_recall_reminders()
    sending.send_due()


def _forget() -> None:
    if server_clock.is_trusted():
        drafts.drop_old_drafts()
        studies.delete_expired()
        delete_pending()
    retention.apply_retention_limits()


def _clear() -> None:
    heartbeat.beat(heartbeat.HOUSEKEEPING)
    # A clock that is ahead would make the model's record seem too old, and end its permission to clear.
    if server_clock.is_trusted():
        clear_routine_cases()


def _review_calibrations() -> None:
    if server_clock.is_trusted():
        calibrations.review_all()


SECONDS_BETWEEN: dict[Callable[[], None], float] = {
    clock_repair.repair: 2,
    _clear: 2,
    _send_notices: 3,
    deliveries.send_due: 3,
    reminders.queue_appointment_reminders: 300,
    drafts.work_on_drafts: 1,
    _forget: 60,
    _review_calibrations: 60,
    rejudging.apply_new_thresholds: 2,
    later_copies.hurry_old_copies: 10,
    damage.check_next_batch: 10,
    refresh_stale: 20,
    originals.delete_expired: 600,
    safekeeping.back_up_when_due: 2,
    safekeeping.replace_keys_when_asked: 5,
}


def _repeat(chore: Callable[[], None], seconds: float) -> None:
    while True:
        try:
            close_old_connections()
            follow_time_zone()
            chore()
        except Exception:
            logger.exception("A chore failed, and will be tried again.")
        time.sleep(seconds)


def start() -> None:
    for chore in SECONDS_BETWEEN.items():
        threading.Thread(target=_repeat, args=chore, daemon=True).start()
