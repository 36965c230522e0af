"""Whether the installation needs attention, for the status page and for Prometheus."""

import shutil
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import median

from django.conf import settings
from django.db.models import Count, Min
from django.utils import timezone

from okulo.audit.models import Action, Event
from okulo.referrals.models import Delivery, Notice
from okulo.screening import pulse
from okulo.screening.models import ANALYSIS_LANES, Job, Lane, Pulse, Result

SILENT_FOR = timedelta(minutes=3)
JOB_WAITING_FOR = timedelta(minutes=15)
BACKUP_EVERY = timedelta(days=2)
LEAST_FREE_BYTES = 2 * 10**9
RESULTS_TIMED = 200


@dataclass(frozen=True)
class Health:
    backlog: dict[str, int]
    oldest_job: datetime | None
    pulses: dict[str, datetime]
    free_bytes: int
    last_backup: datetime | None
    notices_retrying: int
    seconds_by_stage: dict[str, float]

    @property
    def problems(self) -> set[str]:
        def older(moment: datetime | None, age: timedelta) -> bool:
            return moment is None or timezone.now() - moment > age

        found = {
            "workers": older(self.pulses.get(pulse.WORKER), SILENT_FOR),
            "housekeeping": older(self.pulses.get(pulse.HOUSEKEEPING), SILENT_FOR),
            "backlog": self.oldest_job is not None and older(self.oldest_job, JOB_WAITING_FOR),
            "disk": self.free_bytes < LEAST_FREE_BYTES,
            "backup": older(self.last_backup, BACKUP_EVERY),
            "notices": self.notices_retrying > 0,
        }
        return {name for name, wrong in found.items() if wrong}


def measure_health() -> Health:
    lanes = {lane: row for lane, *row in Job.objects.values_list("lane").annotate(Count("id"), Min("created_at"))}
    timings = list(Result.objects.order_by("-created_at").values_list("seconds_by_stage", flat=True)[:RESULTS_TIMED])
    backups = Event.objects.filter(action=Action.BACKUP_MADE).order_by("number").values_list("at", flat=True)
    return Health(
        backlog={lane.name.lower(): lanes.get(lane, [0])[0] for lane in Lane},
        oldest_job=min((lanes[lane][1] for lane in ANALYSIS_LANES if lane in lanes), default=None),
        pulses=dict(Pulse.objects.values_list("name", "at")),
        free_bytes=shutil.disk_usage(settings.DATA_FOLDER).free,
        last_backup=backups.last(),
        notices_retrying=Notice.objects.filter(delivery=Delivery.WAITING, attempts__gt=1).count(),
        seconds_by_stage={
            stage: median(each[stage] for each in timings if stage in each) for stage in sorted(set().union(*timings))
        },
    )
