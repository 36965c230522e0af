"""Next year under each recall interval and model threshold, with what the programme's own data can't yet tell."""

from collections import Counter
from dataclasses import dataclass, replace

from okulo.grading import sampling
from okulo.grading.clearance import LEAST_CASES, Record
from okulo.reporting.counting import COME_WITHIN
from okulo.reporting.forecast import Forecast, Means, Rates, Reading, Register, forecast
from okulo.reporting.ledger import Ledger
from okulo.reporting.measures import MEASURES
from okulo.reporting.metrics import Figures
from okulo.reporting.periods import Period
from okulo.reporting.tallies import FEW, Selection, Tally, totals

INTERVALS_DAYS = (183, 365, 548, 730, 1095)
# A rate of referral rests on the number referred, however many were screened.
FEWEST_REFERRALS = 10
FEWEST_RETURNS = 100


@dataclass(frozen=True)
class Given:
    """What the user says of next year. Where the uptake or the time of a read is None, last year's is used."""

    means: Means
    uptake: float | None = None
    newcomers: int = 0


@dataclass(frozen=True)
class Option:
    """One threshold below which the model clears cases, or with None, people read them all."""

    threshold: float | None
    reading: Reading
    # Whether enough referable people have been graded to say how many it would miss.
    is_measured: bool = True
    # Whether its record would let the model clear cases today.
    is_allowed: bool = True


@dataclass(frozen=True)
class Plan:
    """The forecasts, by interval in days, and what they rest on. `thin` names each rate that has too little data."""

    forecasts: dict[int, list[tuple[Option, Forecast]]]
    register: Register
    rates: Rates
    means: Means
    counts: Counter[str]
    thin: set[str]


def settled_uptake(ledger: Ledger) -> Tally:
    """Tallies a year's invitations. The latest are left out, since of those only the people who came have counted."""
    year = Period.year_to(ledger.today - COME_WITHIN)
    return totals(ledger, [MEASURES["uptake"]], Selection(year), [year])["uptake"][0]


def plan_next_year(basis: Figures, invitations: Tally, given: Given) -> Plan:
    """Makes a plan from `planning_basis`, last year's uptake, and what the user gives. No rate is made up."""
    counts = Counter(basis["outcomes"]["counts"])
    options = _options(basis["model"], basis["reading"]["reads_a_screening"] or 1)
    is_thin = {
        "uptake": given.uptake is None and invitations.whole < FEW,
        "outcomes": counts["screenings"] < FEW,
        "referrals": counts["referred"] < FEWEST_REFERRALS,
        "returns": counts["returns"] < FEWEST_RETURNS or counts["returns_referred"] < FEWEST_REFERRALS,
        "seconds": given.means.seconds_a_read is None and basis["reading"]["timed"] < FEW,
        "model": len(options) == 1 or not all(option.is_measured for option in options),
    }
    uptake = given.uptake or (1 if is_thin["uptake"] else invitations.yes / invitations.whole)
    rates = _rates(uptake, counts, dict(basis["outcomes"]["asked_back"]), knows_returns=not is_thin["returns"])
    means = given.means
    if means.seconds_a_read is None and not is_thin["seconds"]:
        means = replace(means, seconds_a_read=basis["reading"]["seconds"])
    register = _register(basis["register"], given.newcomers)
    forecasts = {
        days: [(option, forecast(register, rates, days, option.reading, means)) for option in options]
        for days in _intervals(basis["interval_days"])
    }
    return Plan(forecasts, register, rates, means, counts, {name for name in is_thin if is_thin[name]})


def _intervals(present: int) -> list[int]:
    """Gives the usual intervals and the campaign's own, which takes the place of one that is within a week of it."""
    return sorted({present, *(days for days in INTERVALS_DAYS if abs(days - present) > 7)})


def _register(stored: Figures, newcomers: int) -> Register:
    return Register(
        clear_since=dict(stored["clear_since"]),
        others_due_in=dict(stored["others_due_in"]),
        never_screened=stored["never_screened"] + newcomers,
        unread=stored["unread"],
        referrals_waiting=stored["referrals_waiting"],
    )


def _rates(uptake: float, counts: Counter[str], asked_back: dict[int, int], *, knows_returns: bool) -> Rates:
    screenings = counts["screenings"] or 1
    shares = {days: count / screenings for days, count in asked_back.items()}
    rates = Rates(uptake, counts["clear"] / screenings, shares, counts["referred"] / screenings)
    if not knows_returns:
        return rates
    others = screenings - counts["returns"]
    of_others = (counts["referred"] - counts["returns_referred"]) / others if others >= FEW else rates.referred
    return replace(rates, referred=of_others, referred_a_day=counts["returns_referred"] / max(counts["days_away"], 1))


def _options(model: Figures, reads: float) -> list[Option]:
    options = [Option(None, Reading(reads))]
    for tried in model["thresholds"] if model["scored"] >= FEW else ():
        sensitivity = tried["sensitivity"]
        # A spot check finds some of those whom the model would have cleared.
        missed = 0 if sensitivity is None else (1 - sensitivity) * (1 - 1 / sampling.ONE_IN)
        option = Option(
            tried["threshold"],
            Reading(reads * (1 - tried["reads_saved"]), missed),
            is_measured=tried["referable"] >= LEAST_CASES,
            is_allowed=Record(tried["referable"], sensitivity, tried["lower_bound"]).good_enough,
        )
        options.append(option)
    return options
