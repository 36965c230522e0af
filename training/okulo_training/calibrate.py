"""Calibrates outputs and sets thresholds on the validation split alone, where each source counts equally."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from okulo.reporting.metrics import Floats, auc, confusion, quadratic_kappa
from okulo_vision.outputs import FINDINGS, OEDEMA_OUTPUTS, STAGE_CUTS, STAGE_OUTPUTS

REFERABLE_CAUGHT = 0.95
# The aim is 85%, with a margin since rejects are few. Each point more costs many good photographs a retake.
REJECTS_CAUGHT = 0.9
STRICTEST_GATE = 0.8
LEAST_OEDEMA_AUC = 0.7
OEDEMA_THRESHOLD = 0.5
# Of moderate eyes with no exudate near the fovea, this share may be called urgent for it.
FALSELY_URGENT = 0.05
LEAST_FINDING_AUC = 0.9
# Other findings are far rarer in screening than in the set they are learnt from, so they need more than even odds.
FINDING_THRESHOLD = 0.7
# Each refers a person, so each may be reported in only this share of the eyes that are taken to be healthy.
FALSE_FINDINGS = 0.005
# Pulls the scale towards 1 and the shift towards 0, as hard as this many images would.
PRIOR_IMAGES = 3
PLATT_SCALE_BOUNDS = (0.05, 20)
# In choosing the stage cuts, balanced accuracy counts this much beside kappa.
BALANCED_ACCURACY_WEIGHT = 0.25
COORDINATE_ASCENT_PASSES = 2


@dataclass(frozen=True)
class Column:
    """Holds one output's values and truths, over the images where the truth is certain."""

    values: Floats
    truth: Floats
    sources: Sequence[str]

    @classmethod
    def known(cls, values: Floats, truth: Floats, sources: Sequence[str]) -> Column:
        certain = np.isin(truth, (0, 1))
        return cls(values[certain], truth[certain], np.array(sources)[certain].tolist())

    @property
    def has_both(self) -> bool:
        return len(set(self.truth)) == 2

    @property
    def weights(self) -> Floats:
        """Weighs each image so that every source has the same total."""
        sizes = Counter(self.sources)
        return np.array([len(self.sources) / len(sizes) / sizes[source] for source in self.sources])


def platt(logits: Column) -> tuple[float, float]:
    """Fits Platt scaling, and returns the scale and shift that turn these logits into calibrated ones."""
    if not logits.has_both:
        return 1.0, 0.0
    weights = logits.weights

    def loss(fit: Floats) -> float:
        moved = fit[0] * logits.values + fit[1]
        penalty = PRIOR_IMAGES * ((fit[0] - 1) ** 2 + fit[1] ** 2 / 4)
        return float((weights * (np.logaddexp(0, moved) - logits.truth * moved)).sum() + penalty)

    scale, shift = minimize(loss, (1, 0), bounds=(PLATT_SCALE_BOUNDS, (None, None))).x
    return float(scale), float(shift)


def calibrated(logits: Column, fit: tuple[float, float]) -> Column:
    return Column(expit(fit[0] * logits.values + fit[1]), logits.truth, logits.sources)


def keeping(column: Column, share: float) -> float:
    """Returns the highest threshold that the given share of positives still reach, and never more than one half."""
    positive = column.truth == 1
    if not positive.any():
        return 0.0
    lowest = np.quantile(column.values[positive], 1 - share, weights=column.weights[positive], method="inverted_cdf")
    return min(0.5, float(lowest))


def gate_thresholds(columns: Mapping[str, Column]) -> dict[str, float]:
    """Sets the quality threshold by the rejects, since a poor image passed as healthy costs more than a retake."""
    gradable = columns["gradable"]
    poor = Column(1 - gradable.values, 1 - gradable.truth, gradable.sources)
    return {"gradable": min(STRICTEST_GATE, 1 - keeping(poor, REJECTS_CAUGHT))}


def grading_thresholds(columns: Mapping[str, Column]) -> dict[str, float]:
    """Sets a grading model's thresholds. An output whose AUC is too low gets none, and so is never reported."""
    thresholds = _stage_thresholds([columns[name] for name in STAGE_OUTPUTS if name in columns])
    thresholds["refer"] = keeping(columns.get("referable", columns["any"]), REFERABLE_CAUGHT)

    def reaches(name: str, least_auc: float) -> bool:
        return name in columns and (auc(columns[name].truth == 1, columns[name].values) or 0) >= least_auc

    thresholds |= {name: OEDEMA_THRESHOLD for name in OEDEMA_OUTPUTS if reaches(name, LEAST_OEDEMA_AUC)}
    thresholds |= {name: FINDING_THRESHOLD for name in FINDINGS if reaches(name, LEAST_FINDING_AUC)}
    return thresholds


def sparing(threshold: float, innocent: Floats, share: float) -> float:
    """Raises a threshold until only the given share of the innocent images' chances reach it."""
    return max(threshold, float(np.quantile(innocent, 1 - share))) if len(innocent) else threshold


def _stage_thresholds(columns: Sequence[Column]) -> dict[str, float]:
    """Finds the cuts on the expected stage that give the best kappa, with some credit for naming each stage exactly."""
    expected_stage = np.minimum.accumulate([column.values for column in columns]).sum(axis=0)
    truth = np.sum([column.truth for column in columns], axis=0).astype(int)
    sources = np.array(columns[0].sources)
    weights = columns[0].weights
    positions = np.arange(len(columns))

    def merit(cuts: Floats) -> float:
        predicted = (expected_stage >= cuts[:, None]).sum(axis=0)
        kappas = [quadratic_kappa(confusion(truth[sources == s], predicted[sources == s])) or 0 for s in set(sources)]
        matrix = confusion(truth, predicted, weights)
        balanced_accuracy = np.mean(matrix.diagonal() / matrix.sum(1).clip(1e-9))
        return float(np.mean(kappas) + BALANCED_ACCURACY_WEIGHT * balanced_accuracy)

    cuts = positions + 0.5
    for position in np.tile(positions, COORDINATE_ASCENT_PASSES):
        grid = position + np.arange(0.1, 0.81, 0.05)
        # Averaged with its neighbours, so that a cut doesn't settle on one lucky image.
        merits = [
            np.mean([merit(np.where(positions == position, cut + nudge, cuts)) for nudge in np.linspace(-0.1, 0.1, 5)])
            for cut in grid
        ]
        cuts[position] = grid[np.argmax(merits)]
    return dict(zip(STAGE_CUTS, cuts.tolist(), strict=False))
