"""Background processes say that they are alive, for the status page."""

import time

from django.utils import timezone

from okulo.analysis.models import Heartbeat

WORKER = "worker"
HOUSEKEEPING = "housekeeping"
SECONDS_BETWEEN = 10
_last: dict[str, float] = {}


def beat(name: str) -> None:
    """Notes that a kind of process is alive, unless that was done moments ago."""
    if time.monotonic() - _last.get(name, -SECONDS_BETWEEN) >= SECONDS_BETWEEN:
        Heartbeat.objects.update_or_create(name=name, defaults={"at": timezone.now()})
        _last[name] = time.monotonic()
