"""The time at the clinic, by this computer's clock and time zone."""

from datetime import date, datetime


def now() -> datetime:
    return datetime.now().astimezone()


def today() -> date:
    return now().date()
