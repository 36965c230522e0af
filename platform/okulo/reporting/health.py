"""Whether the installation needs attention, for the status page and for Prometheus."""

import shutil
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import median

from django.conf import settings
from django.db.models import Count, Min
from django.utils import timezone

from okulo.analysis import heartbeat
from okulo.analysis.models import ANALYSIS_LANES, Heartbeat, Job, Lane, Result
from okulo.audit.models import Action, Event
from okulo.campaigns import server_clock
from okulo.care.models import Delivery, Notice
from okulo.emr.models import Transmission
from okulo.pictures.damage import damaged_captures
from okulo.vault.keys import missing_keys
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
    missing_keys: list[str]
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
            "keys": bool(self.missing_keys),
            "damage": self.damaged_images > 0,
            "clock": bool(self.clock.offset),
            "notices": self.notices_retrying > 0,
            "results": self.results_failing > 0,
        }
        return {name for name, wrong in found.items() if wrong}


def measure_health() -> Health:
    lanes = {lane: row for lane, *row in Job.objects.values_list("lane").annotate(Count("id"), Min("created_at"))}
    timings = list(Result.objects.order_by("-created_at").values_list("seconds_by_stage", flat=True)[:RESULTS_TIMED])
    backup = Event.objects.filter(action=Action.BACKUP_MADE).order_by("number").last()
    return Health(
        backlog={lane.name.lower(): lanes.get(lane, [0])[0] for lane in Lane},
        oldest_job=min((lanes[lane][1] for lane in ANALYSIS_LANES if lane in lanes), default=None),
        heartbeats=dict(Heartbeat.objects.values_list("name", "at")),
        free_bytes=shutil.disk_usage(settings.DATA_FOLDER).free,
        last_backup=backup.at if backup else None,
        # The event has a detail only if some files were missing or damaged.
        backup_incomplete=bool(backup and backup.detail),
        missing_keys=missing_keys(),
        damaged_images=damaged_captures().count(),
        clock=server_clock.observe(),
        notices_retrying=Notice.objects.filter(delivery=Delivery.WAITING, attempts__gt=1).count(),
        results_failing=Transmission.objects.failing().count(),
        seconds_by_stage={
            stage: median(each[stage] for each in timings if stage in each) for stage in sorted(set().union(*timings))
        },
    )
