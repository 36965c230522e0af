"""Works out next year's screenings, reads, referrals and waits, a week at a time. docs/reports.md gives the method."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from okulo.reporting.metrics import Floats

WEEKS = 52
DAYS_A_WEEK = 7
SECONDS_AN_HOUR = 3600


@dataclass(frozen=True)
class Register:
    """Who is to be screened, and who is waiting now."""

    # People with no retinopathy, by the days since their screening. Only their interval is varied.
    clear_since: Mapping[int, int]
    # Others with a recall or a retake, by the days until it is due, which are negative once it is overdue.
    others_due_in: Mapping[int, int]
    never_screened: int
    unread: int = 0
    referrals_waiting: int = 0


@dataclass(frozen=True)
class Rates:
    """What comes of an invitation, and of a screening."""

    uptake: float
    clear: float
    # The shares who are asked back sooner or for another reason, by the days until then.
    asked_back: Mapping[int, float]
    referred: float
    # For those who were clear, the chance of referral for each day since. Without it they are like anyone else.
    referred_a_day: float | None = None

    def referred_after(self, days: int) -> float:
        return self.referred if self.referred_a_day is None else min(1, self.referred_a_day * days)


@dataclass(frozen=True)
class Reading:
    """What one way of using the model asks of readers, and the share of referable people whom it clears unread."""

    reads_a_screening: float
    missed: float = 0


@dataclass(frozen=True)
class Means:
    """What the programme has to work with. A figure that depends on one which is None is left unsaid."""

    seconds_a_read: float | None = None
    grader_hours_a_week: float | None = None
    places_a_week: float | None = None


@dataclass(frozen=True)
class Forecast:
    """One year. Each wait is the longest, in weeks, that anyone who joins the queue during it would have."""

    screenings: float
    reads: float
    grader_hours: float | None
    grading_wait: float | None
    referrals: float
    missed: float
    hospital_wait: float | None


def forecast(register: Register, rates: Rates, interval_days: int, reading: Reading, means: Means) -> Forecast:
    screenings, referable = _demand(register, rates, interval_days)
    reads = screenings.sum() * reading.reads_a_screening
    found = referable * (1 - reading.missed)
    to_hospital = found.copy()
    to_hospital[0] += register.unread * rates.referred
    grader_hours = None
    grading_wait = None
    if means.seconds_a_read:
        hours_a_screening = reading.reads_a_screening * means.seconds_a_read / SECONDS_AN_HOUR
        grader_hours = screenings.sum() * hours_a_screening
        if means.grader_hours_a_week:
            capacity = means.grader_hours_a_week / hours_a_screening
            unread = _queue(register.unread, screenings, capacity)
            grading_wait = max(register.unread, unread.max()) / capacity
            to_hospital = _once_read(to_hospital, unread, capacity)
    hospital_wait = None
    if means.places_a_week:
        waiting = _queue(register.referrals_waiting, to_hospital, means.places_a_week)
        hospital_wait = max(register.referrals_waiting, waiting.max()) / means.places_a_week
    missed = referable.sum() * reading.missed
    return Forecast(screenings.sum(), reads, grader_hours, grading_wait, found.sum(), missed, hospital_wait)


def _demand(register: Register, rates: Rates, interval_days: int) -> tuple[Floats, Floats]:
    """Gives each week's screenings, and the referable people among them."""
    clear_due_in = {interval_days - since: count for since, count in register.clear_since.items()}
    # Someone who is overdue has had longer for disease to appear.
    ill_due_in = {
        days: count * rates.referred_after(interval_days + max(0, -days)) for days, count in clear_due_in.items()
    }
    catch_up = min(WEEKS, _weeks(interval_days))
    clear = _by_week(clear_due_in, catch_up)
    ill = _by_week(ill_due_in, catch_up)
    others = _by_week(register.others_due_in, catch_up=WEEKS) + register.never_screened / WEEKS
    for week in range(WEEKS):
        came = (clear[week] + others[week]) * rates.uptake
        _add(clear, week + _weeks(interval_days), came * rates.clear)
        _add(ill, week + _weeks(interval_days), came * rates.clear * rates.referred_after(interval_days))
        for days, share in rates.asked_back.items():
            _add(others, week + _weeks(days), came * share)
    referable = ill + others * rates.referred
    return (clear + others) * rates.uptake, referable * rates.uptake


def _weeks(days: int) -> int:
    return max(1, days // DAYS_A_WEEK)


def _by_week(due_in: Mapping[int, float], catch_up: int) -> Floats:
    """Puts people in the week that they fall due. Those who are overdue are spread over the weeks of catching up."""
    weeks = np.zeros(WEEKS)
    for days, count in due_in.items():
        if days < 0:
            weeks[:catch_up] += count / catch_up
        else:
            _add(weeks, days // DAYS_A_WEEK, count)
    return weeks


def _add(weeks: Floats, week: int, count: float) -> None:
    if week < WEEKS:
        weeks[week] += count


def _queue(waiting: float, arrivals: Sequence[float] | Floats, capacity: float) -> Floats:
    """Gives the length of a queue at the end of each week."""
    lengths = []
    for arrived in arrivals:
        waiting = max(0, waiting + arrived - capacity)
        lengths.append(waiting)
    return np.array(lengths, float)


def _once_read(referable: Floats, unread: Floats, capacity: float) -> Floats:
    """Gives each week's referrals, given that nobody is referred until their photographs have been read."""
    referred = np.zeros(WEEKS)
    undiscovered = 0.0
    for week in range(WEEKS):
        undiscovered += referable[week]
        referred[week] = undiscovered * capacity / (capacity + unread[week])
        undiscovered -= referred[week]
    return referred
