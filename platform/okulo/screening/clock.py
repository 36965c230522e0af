"""When a visit really happened, given a device whose clock may be wrong."""

from datetime import datetime, timedelta

OLDEST_BELIEVABLE = timedelta(days=730)


def true_capture_time(claimed: datetime, device_now: datetime | None, now: datetime) -> datetime:
    """The device's clock gives the visit's age even when it is wrong, unless it was reset in between."""
    ages = [(device_now or now) - claimed, now - claimed]
    return now - next((age for age in ages if timedelta(0) <= age <= OLDEST_BELIEVABLE), timedelta(0))
