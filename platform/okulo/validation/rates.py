"""States what a threshold does to some graded people, with an interval for each rate."""

from collections.abc import Sequence

from okulo.clinical.calibration import GradedPerson, performance_at
from okulo.common.proportions import wilson_interval
from okulo.reporting.metrics import Figures


def rates_of(people: Sequence[GradedPerson], threshold: float) -> Figures:
    """Gives sensitivity, specificity and the ungradable rate, just as a calibration counts them."""
    found = performance_at(people, threshold)
    sensitivity = {"value": found.sensitivity, "interval": (found.lower_bound, found.upper_bound)}
    return {
        "threshold": threshold,
        "referable": found.referable,
        "others": found.others,
        "missed": found.missed,
        "sensitivity": None if found.sensitivity is None else sensitivity,
        "specificity": with_interval(found.specificity, found.others),
        "ungradable": with_interval(found.ungradable, len(people)),
    }


def with_interval(share: float | None, count: int) -> Figures | None:
    return None if share is None else {"value": share, "interval": wilson_interval(share, count)}
