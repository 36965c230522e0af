"""Sets the threshold from which a camera's visits are referred, from people whom readers have graded.

docs/calibration.md gives the rule, and `benchmarks/calibration.py` compares it with simpler ones.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import ROUND_DOWN, Context
from enum import StrEnum
from statistics import NormalDist, fmean
from typing import Self

from okulo.clinical.model_results import CONFIDENT, Triage
from okulo.common.proportions import wilson_interval
from okulo_vision.visit import VisitVerdict

TO_CATCH = 0.95
# Clearing more than this saves little reading, so a model that separates well spends the rest on catching disease.
ENOUGH_CLEARED = 0.93
# Of the people whom the threshold decides. The highest few scores among them are too erratic to set it by.
MOST_CLEARED = 0.98
# The width of the smoothing kernel, in standard deviations of the referable people's logits.
BANDWIDTH = 0.3
LEAST_REFERABLE = 15
LEAST_OTHERS = 20
LOWEST_THRESHOLD = 0.001
HIGHEST_THRESHOLD = CONFIDENT
# Drift is judged on the latest people, so that a long good past can't hide a bad present.
RECENT_REFERABLE = 100
RECENT_VISITS = 200
# One miss is as likely a wrong grade as a wrong threshold.
LEAST_MISSES = 2
# Rounding down can only catch more.
FOUR_DIGITS = Context(prec=4, rounding=ROUND_DOWN)


@dataclass(frozen=True)
class GradedPerson:
    """One person, as the readers graded them and as the model scored their visit."""

    referable: bool
    score: float
    # Their triage at the highest threshold allowed. It is routine where the threshold alone decides.
    triage_anyway: Triage = Triage.ROUTINE
    # How many people this one stands for, where only a sample was read.
    weight: float = 1
    # False if readers saw the model's opinion first. That is no proof of a catch, but a miss counts however found.
    blind: bool = True

    @classmethod
    def of(cls, verdict: VisitVerdict, *, referable: bool, weight: float = 1) -> Self:
        """Sets the readers' answer beside the model's verdict on the same visit."""
        return cls(referable, verdict.refers_up_to or 0, Triage(verdict.triage_at(HIGHEST_THRESHOLD)), weight)

    @property
    def can_be_cleared(self) -> bool:
        return self.triage_anyway == Triage.ROUTINE

    def is_cleared_at(self, threshold: float) -> bool:
        return self.can_be_cleared and self.score < threshold


@dataclass(frozen=True)
class Performance:
    """What a threshold does to some graded people. A rate is None where there is nobody to measure it on."""

    threshold: float
    # Referable people who need a retake are left out: their next photographs will meet the threshold too.
    referable: int
    others: int
    missed: int
    sensitivity: float | None
    # The ends of the 95% interval of the sensitivity.
    lower_bound: float
    upper_bound: float
    # The share of the others who are cleared. One who needs a retake is not.
    specificity: float | None
    ungradable: float | None
    # The share of everyone who is not cleared.
    held: float | None


class Drift(StrEnum):
    """A sign that a threshold no longer suits its camera."""

    MISSES = "misses"
    SCORES = "scores"


class TooFewError(Exception):
    """Raised when there are too few graded people to set a threshold. It says how many more of each kind are needed."""

    def __init__(self, more_referable: int, more_others: int) -> None:
        self.more_referable = more_referable
        self.more_others = more_others
        wanted = {"with referable disease and gradable photographs": more_referable, "without the disease": more_others}
        needs = " and ".join(f"{count} more {kind}" for kind, count in wanted.items() if count)
        super().__init__(f"There are too few graded people to calibrate on. It takes at least {needs}.")


@dataclass(frozen=True)
class _Groups:
    """The people who count towards sensitivity, and those who count towards specificity."""

    referable: Sequence[GradedPerson]
    others: Sequence[GradedPerson]
    # Referable people who were not read blind.
    prompted: Sequence[GradedPerson]

    @classmethod
    def of(cls, people: Sequence[GradedPerson]) -> Self:
        referable = [each for each in people if each.referable and each.triage_anyway != Triage.RETAKE]
        return cls(
            referable=[each for each in referable if each.blind],
            others=[each for each in people if each.blind and not each.referable],
            prompted=[each for each in referable if not each.blind],
        )

    def design_effect(self, threshold: float) -> float:
        """Says how many referable people it takes here to learn what one would tell if everybody were read.

        A miss lies among the cleared. Where only one in ten of those is read, finding none proves a tenth as much.
        """
        cleared = [each for each in (*self.referable, *self.others) if each.is_cleared_at(threshold)]
        return max(_typical_weight(self.referable), _typical_weight(cleared))


def calibrate(people: Sequence[GradedPerson]) -> Performance:
    """Chooses the threshold for these people's camera, and measures it on them. It may raise `TooFewError`."""
    groups = _Groups.of(people)
    _require_enough(groups)
    threshold = _threshold_that_clears_enough(groups.others)
    highest_safe = _score_at([*groups.referable, *groups.prompted], 1 - TO_CATCH)
    if threshold > highest_safe:
        threshold = min(highest_safe, _smoothed_threshold(groups.referable))
    threshold = min(max(threshold, LOWEST_THRESHOLD), HIGHEST_THRESHOLD)
    return performance_at(people, float(FOUR_DIGITS.create_decimal(str(threshold))))


def performance_at(people: Sequence[GradedPerson], threshold: float) -> Performance:
    """Measures a threshold on graded people, allowing for their weights."""
    groups = _Groups.of(people)
    prompted = [each for each in groups.prompted if each.is_cleared_at(threshold)]
    groups = replace(groups, referable=[*groups.referable, *prompted])
    missed = [each for each in groups.referable if each.is_cleared_at(threshold)]
    sensitivity = _share([each for each in groups.referable if not each.is_cleared_at(threshold)], groups.referable)
    bounds = (0.0, 1.0)
    if sensitivity is not None:
        bounds = wilson_interval(sensitivity, _weight_of(groups.referable) / groups.design_effect(threshold))
    return Performance(
        threshold=threshold,
        referable=len(groups.referable),
        others=len(groups.others),
        missed=len(missed),
        sensitivity=sensitivity,
        lower_bound=bounds[0],
        upper_bound=bounds[1],
        specificity=_share([each for each in groups.others if each.is_cleared_at(threshold)], groups.others),
        ungradable=_share([each for each in people if each.triage_anyway == Triage.RETAKE], people),
        held=_share([each for each in people if not each.is_cleared_at(threshold)], people),
    )


def find_drift(fitted: Performance, graded: Sequence[GradedPerson], seen: Sequence[GradedPerson]) -> Drift | None:
    """Looks for drift among the people since a calibration, newest first: those `graded` by readers, and all `seen`.

    Scores that fall across the board show long before a sample of the cleared turns up the misses.
    """
    places = [at for at, each in enumerate(graded) if each.referable and each.blind]
    end = places[RECENT_REFERABLE] if len(places) > RECENT_REFERABLE else None
    recent = performance_at(graded[:end], fitted.threshold)
    if recent.missed >= LEAST_MISSES and recent.upper_bound < TO_CATCH:
        return Drift.MISSES
    held = [not each.is_cleared_at(fitted.threshold) for each in seen[:RECENT_VISITS]]
    if len(held) == RECENT_VISITS and wilson_interval(fmean(held), len(held))[1] < (fitted.held or 0) / 2:
        return Drift.SCORES
    return None


def _require_enough(groups: _Groups) -> None:
    wanted = LEAST_REFERABLE * groups.design_effect(HIGHEST_THRESHOLD)
    more_referable = max(0, math.ceil(wanted - _weight_of(groups.referable)))
    more_others = max(0, LEAST_OTHERS - len(groups.others))
    if more_referable or more_others:
        raise TooFewError(more_referable, more_others)


def _threshold_that_clears_enough(others: Sequence[GradedPerson]) -> float:
    most = MOST_CLEARED * _weight_of(each for each in others if each.can_be_cleared) / _weight_of(others)
    return _score_at(others, min(ENOUGH_CLEARED, most))


def _score_at(people: Sequence[GradedPerson], share: float) -> float:
    """Gives the highest threshold that clears no more than a share of some people."""
    counted = _weight_of(each for each in people if each.blind)
    cleared = 0.0
    for person in sorted((each for each in people if each.can_be_cleared), key=lambda each: each.score):
        cleared += person.weight
        counted += 0 if person.blind else person.weight
        if cleared > share * counted:
            return person.score
    return 1.0


def _smoothed_threshold(referable: Sequence[GradedPerson]) -> float:
    """Gives the threshold that should catch enough of the next people, by a kernel estimate of their scores.

    The lowest score or two of a few dozen is mostly luck, and one wrong label would decide it.
    """
    logits = [_logit(each.score) for each in referable]
    weights = [each.weight for each in referable]
    mean = fmean(logits, weights)
    spread = math.sqrt(fmean([(logit - mean) ** 2 for logit in logits], weights))
    kernel = NormalDist(sigma=max(BANDWIDTH * spread, 0.01))
    at_risk = [(logit, each.weight) for logit, each in zip(logits, referable, strict=True) if each.can_be_cleared]
    allowed = (1 - TO_CATCH) * sum(weights)
    low = _logit(LOWEST_THRESHOLD)
    high = _logit(HIGHEST_THRESHOLD)
    while high - low > 0.001:
        middle = (low + high) / 2
        if sum(weight * kernel.cdf(middle - logit) for logit, weight in at_risk) > allowed:
            high = middle
        else:
            low = middle
    return 1 / (1 + math.exp(-low))


def _logit(score: float) -> float:
    bounded = min(max(score, 1e-6), 1 - 1e-6)
    return math.log(bounded / (1 - bounded))


def _weight_of(people: Iterable[GradedPerson]) -> float:
    return sum(each.weight for each in people)


def _share(part: Sequence[GradedPerson], whole: Sequence[GradedPerson]) -> float | None:
    return _weight_of(part) / _weight_of(whole) if whole else None


def _typical_weight(people: Sequence[GradedPerson]) -> float:
    """Gives the mean weight in the population that a sample stands for, as in Kish's effective size."""
    return sum(each.weight**2 for each in people) / _weight_of(people) if people else 1
