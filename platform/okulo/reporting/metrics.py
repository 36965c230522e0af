"""Derives every accuracy figure from a confusion matrix and scores. None stands for a figure that is undefined."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from okulo.clinical.stages import REFERABLE, STAGE_NAMES

STAGES = len(STAGE_NAMES)
UNGRADABLE = -1
QUESTIONS = {"any_dr": 1, "referable": REFERABLE}
CALIBRATION_BINS = 10
# The bootstrap takes fewer resamples of a large file, so that it draws about this many rows in all.
BOOTSTRAP_ROWS = 20_000_000
FEWEST_RESAMPLES = 200
MOST_RESAMPLES = 1000
Figures = dict[str, Any]
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Predictions:
    """Holds a truth and a prediction for each image. `scores` has, by question, a number that rises with disease."""

    truth: NDArray[np.int_]
    predicted: NDArray[np.int_]
    patients: NDArray[np.int_]
    scores: dict[str, Floats]
    # How many images each stands for, where they were sampled unevenly.
    weights: Floats | None = None

    @cached_property
    def ranks(self) -> dict[str, NDArray[np.int_]]:
        return {question: np.unique(score, return_inverse=True)[1] for question, score in self.scores.items()}


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def confusion(truth: NDArray[np.int_], predicted: NDArray[np.int_], weights: Floats | None = None) -> Floats:
    """Returns the confusion matrix over stages, whose rows are truth and columns prediction."""
    return np.bincount(truth * STAGES + predicted, weights, STAGES**2).reshape(STAGES, STAGES).astype(float)


def quadratic_kappa(matrix: Floats) -> float | None:
    """Returns Cohen's kappa with quadratic weights."""
    penalty = np.subtract.outer(range(STAGES), range(STAGES)) ** 2
    by_chance = (penalty * np.outer(matrix.sum(1), matrix.sum(0))).sum()
    return ratio(by_chance - (penalty * matrix).sum() * matrix.sum(), by_chance)


def yes_or_no(matrix: Floats, least_stage: int, prevalence: float | None) -> Figures:
    """Gives the binary figures for being at a stage or worse.

    Precision depends on how common the disease is, so PPV, NPV and F1 are restated at a given prevalence.
    """
    well = matrix[:least_stage]
    ill = matrix[least_stage:]
    tn = float(well[:, :least_stage].sum())
    fp = float(well[:, least_stage:].sum())
    fn = float(ill[:, :least_stage].sum())
    tp = float(ill[:, least_stage:].sum())
    sensitivity = ratio(tp, tp + fn)
    specificity = ratio(tn, tn + fp)
    figures = {"sensitivity": sensitivity, "specificity": specificity, "accuracy": ratio(tp + tn, matrix.sum())}
    if prevalence is not None:
        if sensitivity is None or specificity is None:
            return figures | dict.fromkeys(("f1", "ppv", "npv"))
        tp = prevalence * sensitivity
        fn = prevalence * (1 - sensitivity)
        tn = (1 - prevalence) * specificity
        fp = (1 - prevalence) * (1 - specificity)
    return figures | {"f1": ratio(2 * tp, 2 * tp + fp + fn), "ppv": ratio(tp, tp + fp), "npv": ratio(tn, tn + fn)}


def area_under_curve(ill: NDArray[np.bool_], ranks: NDArray[np.int_], weights: Floats) -> float | None:
    """Returns the weighted area under the ROC curve, from the ranks of the scores. Ties count as half."""
    positive = np.bincount(ranks, weights * ill)
    negative = np.bincount(ranks, weights * ~ill)
    return ratio((positive * (negative.cumsum() - negative / 2)).sum(), positive.sum() * negative.sum())


def auc(ill: NDArray[np.bool_], score: Floats) -> float | None:
    return area_under_curve(ill, np.unique(score, return_inverse=True)[1], np.ones(len(ill)))


def calibration(ill: NDArray[np.bool_], probability: Floats) -> Figures:
    """Gives the Brier score, the expected calibration error, and the bins of a reliability diagram."""
    bins = np.minimum(probability * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    count = np.bincount(bins)
    said = np.bincount(bins, probability)
    seen = np.bincount(bins, ill)
    return {
        "brier": float(np.mean((probability - ill) ** 2)),
        "expected_error": float(np.abs(said - seen).sum() / len(ill)),
        "bins": [{"n": int(n), "said": a / n, "seen": b / n} for n, a, b in zip(count, said, seen, strict=True) if n],
    }


def _figures(data: Predictions, weights: Floats, prevalence: float | None) -> Figures:
    graded = weights * (data.predicted != UNGRADABLE)
    matrix = confusion(data.truth, data.predicted.clip(0), graded)
    figures: Figures = {
        "accuracy": ratio(matrix.trace(), matrix.sum()),
        "qwk": quadratic_kappa(matrix),
        "ungradable_rate": ratio(weights.sum() - graded.sum(), weights.sum()),
        "stage_sensitivity": {name: ratio(matrix[at, at], matrix[at].sum()) for at, name in enumerate(STAGE_NAMES)},
    }
    for question, least_stage in QUESTIONS.items():
        figures[question] = yes_or_no(matrix, least_stage, prevalence)
        if question in data.scores:
            figures[question]["auc"] = area_under_curve(data.truth >= least_stage, data.ranks[question], graded)
    return figures


def _intervals(draws: list[Any]) -> Any:  # noqa: ANN401 - mirrors the nesting of the figures
    if isinstance(draws[0], dict):
        return {key: _intervals([draw[key] for draw in draws]) for key in draws[0]}
    defined = [draw for draw in draws if draw is not None]
    # Two of two resamples to 100% every time, and "1 to 1" would claim a certainty that isn't there.
    return np.percentile(defined, (2.5, 97.5)).tolist() if len(set(defined)) > 1 else None


def evaluate(data: Predictions, prevalence: float | None = None, resamples: int | None = None) -> Figures:
    """Gives every figure, with 95% intervals from resampling whole patients, since one person's eyes are alike."""
    count = len(data.truth)
    people = int(data.patients.max()) + 1
    rng = np.random.default_rng(0)
    weights = np.ones(count) if data.weights is None else data.weights
    draws = []
    for _ in range(resamples or int(np.clip(BOOTSTRAP_ROWS / count, FEWEST_RESAMPLES, MOST_RESAMPLES))):
        times_drawn = np.bincount(rng.integers(0, people, people), minlength=people)
        draws.append(_figures(data, times_drawn[data.patients] * weights, prevalence))
    graded = data.predicted != UNGRADABLE
    return {
        "n": count,
        "patients": people,
        "prevalence": prevalence,
        **_figures(data, weights, prevalence),
        "confusion": confusion(data.truth[graded], data.predicted[graded]).astype(int).tolist(),
        "calibration": _calibration_of(data, graded),
        "intervals": _intervals(draws),
    }


def _calibration_of(data: Predictions, graded: NDArray[np.bool_]) -> Figures | None:
    question = "referable" if data.truth.max() >= REFERABLE else "any_dr"
    score = data.scores.get(question, np.empty(0))
    if not len(score) or not graded.any() or score.min() < 0 or score.max() > 1:
        return None
    return {"of": question} | calibration(data.truth[graded] >= QUESTIONS[question], score[graded])


def number_patients(names: list[str]) -> NDArray[np.int_]:
    """Numbers each image's patient from 0. An image with no patient named counts as a patient of its own."""
    numbers: dict[str | int, int] = {}
    return np.array([numbers.setdefault(name.casefold() or row, len(numbers)) for row, name in enumerate(names)])
