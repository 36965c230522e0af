"""When a text may be sent: in the daytime, where its recipient lives."""

from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

import phonenumbers
from phonenumbers.timezone import UNKNOWN_TIMEZONE, time_zones_for_number


def zone_of(number: str | None, servers_zone: str, now: datetime) -> ZoneInfo:
    """Gives an international number's time zone. Of several it takes the server's own, or else the middle one."""
    found = time_zones_for_number(phonenumbers.parse(number)) if number else ()
    names = [name for name in found if name != UNKNOWN_TIMEZONE]
    if not names or servers_zone in names:
        return ZoneInfo(servers_zone)
    zones = sorted(map(ZoneInfo, names), key=lambda zone: now.astimezone(zone).utcoffset() or timedelta())
    return zones[len(zones) // 2]


def next_daytime(now: datetime, zone: ZoneInfo, starts: time, ends: time) -> datetime:
    """Gives `now` during the day, and otherwise the start of the next."""
    local = now.astimezone(zone)
    if starts <= local.time() <= ends:
        return now
    day = local.date() if local.time() < starts else local.date() + timedelta(days=1)
    return datetime.combine(day, starts, zone)
