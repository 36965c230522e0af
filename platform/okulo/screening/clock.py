"""When a photograph was really taken, given a sender or a server whose clock may be wrong."""

from datetime import UTC, datetime, timedelta

from okulo.audit.models import Event
from okulo.campaigns import server_clock

# A phone's visit is believed to be older than this only if the installation is too.
USUAL_OLDEST_VISIT = timedelta(days=730)
NEW_FILE = timedelta(days=30)
# Clocks and archives that have lost the date start again from 1970 or 1980.
EARLIEST_FILE = datetime(1990, 1, 1, tzinfo=UTC)
# A camera's card stores local time with no zone, so a new file can seem to be hours ahead.
TIME_ZONE_ERROR = timedelta(days=1)


def true_capture_time(claimed: datetime, device_now: datetime | None, now: datetime) -> datetime:
    """Dates a phone's visit."""
    now = server_clock.best_estimate(now, device_now)
    installed_at = Event.objects.order_by("number").values_list("at", flat=True).first() or now
    return date_visit(claimed, device_now, now, max(USUAL_OLDEST_VISIT, now - installed_at))


def date_visit(claimed: datetime, device_now: datetime | None, now: datetime, oldest: timedelta) -> datetime:
    """Dates a visit by its age, which even a wrong clock measures, unless it was reset in between."""
    ages = [(device_now or now) - claimed, now - claimed]
    return now - next((age for age in ages if timedelta(0) <= age <= oldest), timedelta(0))


def date_file(claimed: datetime, device_now: datetime | None, now: datetime) -> datetime | None:
    """Gives a file its own date, however old. Returns None if that date can't be true."""
    if device_now and abs(device_now - now) > server_clock.TOLERANCE:
        age = device_now - claimed
        # A file that is new by the sender's wrong clock was dated by that clock.
        if -server_clock.TOLERANCE <= age <= NEW_FILE:
            return now - max(age, timedelta(0))
    if EARLIEST_FILE <= claimed <= now + TIME_ZONE_ERROR:
        return min(claimed, now)
    return None
