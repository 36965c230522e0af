"""Fits a change to a last layer by ridge-penalised logistic regression, with NumPy alone.

The penalty pulls towards the layer as it was. Its strength is chosen by cross-validation over people, and no change at
all is among the choices, so a small or noisy set leaves the model as it is.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from okulo_vision.last_layer import Floats, Head, sigmoid

FOLDS = 5
# The change is sought along this many principal components of the features. The penalty would leave little of the rest.
COMPONENTS = 96
POWER_ITERATIONS = 3
# By how much the change is expected to move a typical image's logit: the width of its Gaussian prior.
PRIOR_WIDTHS = (0, 0.5, 1, 2, 4)
# The shift and the scale are fitted so that the change needn't stand in for them. This leaves them nearly free.
NUISANCE_PENALTY = 0.1
MOST_NEWTON_STEPS = 30


@dataclass(frozen=True)
class Fit:
    """Holds the new layer, and for each image the change in its logits that a fit without its person made."""

    head: Head
    changes_out_of_fold: Floats
    prior_widths: dict[str, float]


def fit(head: Head, features: Floats, targets: dict[str, Floats], folds: NDArray[np.int_]) -> Fit:
    """Adapts the outputs that have targets, each of which is 0, 1, or NaN where it is unknown.

    The images keep their mean logit. How common disease is in these images is left to the threshold, so that a set
    of mostly healthy eyes can't talk the model out of naming a grave stage.
    """
    centre = features.mean(axis=0)
    directions = _principal_directions(features - centre)
    components = (features - centre) @ directions
    logits = head.logits(features)
    weights = head.weights.copy()
    changes = np.zeros_like(logits)
    widths = {}
    for name, truth in targets.items():
        output = head.outputs.index(name)
        problem = _Problem(components, logits[:, output], truth)
        widths[name], changes[:, output] = _cross_validate(problem, folds)
        weights[output] += directions @ problem.solve(widths[name], np.ones(len(truth), bool))[2:]
    bias = head.bias - (weights - head.weights) @ centre
    return Fit(replace(head, weights=weights, bias=bias), changes, widths)


def _principal_directions(centred: Floats) -> Floats:
    """Finds the main directions by subspace iteration, scaled so that an image's components have unit mean square."""
    directions = np.random.default_rng(0).normal(size=(centred.shape[1], min(COMPONENTS, *centred.shape)))
    for _ in range(POWER_ITERATIONS):
        directions = np.linalg.qr(centred.T @ (centred @ directions))[0]
    spread = np.sqrt(np.square(centred @ directions).sum(axis=1).mean())
    return np.asarray(directions / max(spread, 1e-9))


class _Problem:
    """Stands for one output's regression. Its coefficients are a shift, a scale, then one for each component."""

    def __init__(self, components: Floats, logits: Floats, truth: Floats) -> None:
        self.design = np.column_stack([np.ones(len(logits)), logits - logits.mean(), components])
        self.logits = logits
        self.truth = truth
        self.is_known = ~np.isnan(truth)

    def losses(self, coefficients: Floats, rows: NDArray[np.bool_]) -> Floats:
        """Gives the cross-entropy of each of these rows whose truth is known."""
        rows = rows & self.is_known
        moved = (self.logits + self.design @ coefficients)[rows]
        return np.asarray(np.logaddexp(0, moved) - self.truth[rows] * moved)

    def solve(self, width: float, rows: NDArray[np.bool_]) -> Floats:
        """Finds the most probable coefficients for these rows, by Newton's method with step halving."""
        rows = rows & self.is_known
        design = self.design[rows]
        penalty = np.full(design.shape[1], 1 / max(width, 1e-9) ** 2)
        penalty[:2] = NUISANCE_PENALTY

        def cost(coefficients: Floats) -> float:
            return float(self.losses(coefficients, rows).sum() + penalty @ coefficients**2 / 2)

        coefficients = np.zeros(design.shape[1])
        for _ in range(MOST_NEWTON_STEPS):
            chances = sigmoid(self.logits[rows] + design @ coefficients)
            gradient = design.T @ (chances - self.truth[rows]) + penalty * coefficients
            hessian = design.T * (chances * (1 - chances)) @ design + np.diag(penalty)
            step = np.linalg.solve(hessian, gradient)
            if gradient @ step < 1e-4:
                break
            while cost(coefficients - step) > cost(coefficients):
                step /= 2
            coefficients = coefficients - step
        return coefficients


def _cross_validate(problem: _Problem, folds: NDArray[np.int_]) -> tuple[float, Floats]:
    """Chooses the prior's width, and gives the change that each image got from the fit that left its fold out."""
    losses = []
    changes = np.zeros((len(PRIOR_WIDTHS), len(folds)))
    for index, width in enumerate(PRIOR_WIDTHS):
        each_loss = []
        for fold in np.unique(folds):
            left_out = folds == fold
            coefficients = problem.solve(width, ~left_out)
            each_loss.append(problem.losses(coefficients, left_out))
            changes[index, left_out] = problem.design[left_out, 2:] @ coefficients[2:]
        losses.append(np.concatenate(each_loss))
    chosen = _simplest_near_best(losses)
    return PRIOR_WIDTHS[chosen], changes[chosen]


def _simplest_near_best(losses: Sequence[Floats]) -> int:
    """Picks the narrowest prior whose loss is within one standard error of the least."""
    best = min(losses, key=np.sum)
    gaps = (each - best for each in losses)
    return next(index for index, gap in enumerate(gaps) if not len(gap) or gap.sum() <= gap.std() * np.sqrt(len(gap)))
