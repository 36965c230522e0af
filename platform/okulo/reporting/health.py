"""Whether the installation needs attention, for the status page and for Prometheus."""

import shutil
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import median
from typing import NamedTuple

from django.conf import settings
from django.db.models import Count, Min
from django.utils import timezone

from okulo.analysis import heartbeat
from okulo.analysis.models import ANALYSIS_LANES, Heartbeat, Job, Lane, Result
from okulo.audit.models import Action, Event
from okulo.backups import planning
from okulo.backups.models import AtAPlace, Backup
from okulo.campaigns import server_clock
from okulo.care.models import Delivery, Notice
from okulo.emr.models import Transmission
from okulo.pictures.damage import damaged_captures
from okulo.vault import keys
from okulo.vault.key_folder import Way, was_opened_by_recovery_key
from okulo.vault.models import ClockState

SILENT_FOR = timedelta(minutes=3)
JOB_WAITING_FOR = timedelta(minutes=15)
BACKUP_EVERY = timedelta(days=2)
JUMP_SHOWN_FOR = timedelta(days=7)
LEAST_FREE_BYTES = 2 * 10**9
RESULTS_TIMED = 200


@dataclass(frozen=True)
class Health:
    backlog: dict[str, int]
    oldest_job: datetime | None
    heartbeats: dict[str, datetime]
    free_bytes: int
    last_backup: datetime | None
    backup_incomplete: bool
    backup_is_tested: bool
    backup_failure: AtAPlace | None
    missing_keys: list[str]
    key_protection: Way | None
    damaged_images: int
    clock: ClockState
    notices_retrying: int
    results_failing: int
    seconds_by_stage: dict[str, float]

    @property
    def clock_came_back(self) -> bool:
        """Says whether the clock jumped lately and is right again."""
        returned_at = self.clock.returned_at
        return returned_at is not None and timezone.now() - returned_at < JUMP_SHOWN_FOR

    @property
    def problems(self) -> set[str]:
        def older(moment: datetime | None, age: timedelta) -> bool:
            # A time in the future was written by a wrong clock, and is no sign of life.
            return moment is None or abs(timezone.now() - moment) > age

        found = {
            "workers": older(self.heartbeats.get(heartbeat.WORKER), SILENT_FOR),
            "housekeeping": older(self.heartbeats.get(heartbeat.HOUSEKEEPING), SILENT_FOR),
            "backlog": self.oldest_job is not None and older(self.oldest_job, JOB_WAITING_FOR),
            "disk": self.free_bytes < LEAST_FREE_BYTES,
            "backup": older(self.last_backup, BACKUP_EVERY),
            "backup_incomplete": self.backup_incomplete,
            "backup_failed": self.backup_failure is not None,
            "keys_unprotected": self.key_protection is None,
            "keys_recovered": was_opened_by_recovery_key(),
            "keys": bool(self.missing_keys),
            "damage": self.damaged_images > 0,
            "clock": bool(self.clock.offset),
            "notices": self.notices_retrying > 0,
            "results": self.results_failing > 0,
        }
        return {name for name, wrong in found.items() if wrong}


class GoodBackup(NamedTuple):
    made_at: datetime | None = None
    is_incomplete: bool = False
    is_tested: bool = False


def _last_good_backup() -> GoodBackup:
    """Finds the later of the last backup that passed its test, and the last that was written to a single file."""
    events = Event.objects.order_by("number")
    file = events.filter(action=Action.BACKUP_MADE).last()
    test = events.filter(action=Action.BACKUP_TESTED).last()
    tested = Backup.objects.good().first()
    if tested and test and (file is None or test.number > file.number):
        return GoodBackup(tested.made_at, bool(tested.problems), is_tested=True)
    # The event has a detail only if some files were missing or damaged.
    return GoodBackup(file.at, bool(file.detail)) if file else GoodBackup()


def measure_health() -> Health:
    lanes = {lane: row for lane, *row in Job.objects.values_list("lane").annotate(Count("id"), Min("created_at"))}
    timings = list(Result.objects.order_by("-created_at").values_list("seconds_by_stage", flat=True)[:RESULTS_TIMED])
    backup = _last_good_backup()
    return Health(
        backlog={lane.name.lower(): lanes.get(lane, [0])[0] for lane in Lane},
        oldest_job=min((lanes[lane][1] for lane in ANALYSIS_LANES if lane in lanes), default=None),
        heartbeats=dict(Heartbeat.objects.values_list("name", "at")),
        free_bytes=shutil.disk_usage(settings.DATA_FOLDER).free,
        last_backup=backup.made_at,
        backup_incomplete=backup.is_incomplete,
        backup_is_tested=backup.is_tested,
        backup_failure=planning.failed_work(),
        missing_keys=keys.missing_keys(),
        key_protection=keys.folder().protection(),
        damaged_images=damaged_captures().count(),
        clock=server_clock.observe(),
        notices_retrying=Notice.objects.filter(delivery=Delivery.WAITING, attempts__gt=1).count(),
        results_failing=Transmission.objects.failing().count(),
        seconds_by_stage={
            stage: median(each[stage] for each in timings if stage in each) for stage in sorted(set().union(*timings))
        },
    )
