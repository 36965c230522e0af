"""Keeps the installation's time zone in the data folder, where each process finds it without a restart."""

import os
from functools import cache
from pathlib import Path
from zoneinfo import available_timezones

from django.conf import settings
from django.utils import timezone

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import require_running_the_server
from okulo.common.errors import Refusal, RefusedError
from okulo.vault.durable import write_durably

FILE = "time-zone"


def is_set_by_operator() -> bool:
    return bool(os.environ.get("OKULO_TIME_ZONE"))


@cache
def zone_names() -> list[str]:
    """Lists the zones that are named for a place, and UTC."""
    places = (name for name in available_timezones() if "/" in name and not name.startswith("Etc/"))
    return [*sorted(places), "UTC"]


def set_time_zone(user: User, name: str) -> None:
    require_running_the_server(user)
    if name not in zone_names() or is_set_by_operator():
        raise RefusedError(Refusal.invalid)
    log.record(Action.SETTINGS_CHANGED, user, detail=f"time_zone = {name}")
    write_durably(Path(settings.DATA_FOLDER, FILE), name.encode())
    follow_time_zone()


def follow_time_zone() -> None:
    """Makes this process use the zone that was last chosen."""
    path = Path(settings.DATA_FOLDER, FILE)
    if not is_set_by_operator() and path.exists() and (name := path.read_text()) != settings.TIME_ZONE:
        settings.TIME_ZONE = name
        timezone.get_default_timezone.cache_clear()  # type: ignore[attr-defined]
