"""The model in use against this campaign's final grades, a person at a time."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from django.utils import timezone

from okulo.analysis.grading_models import models_in_use
from okulo.analysis.thresholds import thresholds_of
from okulo.campaigns.models import Campaign
from okulo.common.proportions import wilson_interval
from okulo.grading.calibration_sample import comparable_grades, would_be_cleared
from okulo.grading.models import Basis
from okulo.reporting import metrics
from okulo.reporting.metrics import Figures

MOST_CASES = 100_000
MONTHS_SHOWN = 12
RESAMPLES = 100
GROUPS = {"camera": "visit__camera__name", "site": "visit__site__name", "month": "visit__captured_at"}
# The columns of one final grade.
Row = dict[str, Any]


def model_record(campaign: Campaign) -> Figures:
    """Measures the model on recent final grades, at today's thresholds: in all, and by camera, site and month."""
    finals = comparable_grades(campaign).exclude(basis=Basis.MODEL)
    finals = finals.annotate(cleared=would_be_cleared(thresholds_of(campaign)))
    columns = ("stage", "referable", "gradable", "model_stage", "model_score", "cleared", "weight")
    recent = finals.order_by("-decided_at").values(*columns, "visit__person", *GROUPS.values())[:MOST_CASES]
    cases: list[Row] = [dict(each) for each in recent]
    for case in cases:
        case[GROUPS["month"]] = f"{timezone.localdate(case[GROUPS['month']]):%Y-%m}"
    record: Figures = {"models": models_in_use(campaign), "all": _figures(cases)}
    total = _counts(cases)
    for name, column in GROUPS.items():
        groups = defaultdict(list)
        for case in cases:
            groups[case[column] or ""].append(case)
        shown = sorted(groups)[-MONTHS_SHOWN:] if name == "month" else sorted(groups)
        counts = {label: _counts(groups[label]) for label in shown}
        record[name] = [
            _figures(groups[label]) | {"label": label, "drift": _is_worse(counts[label], total - counts[label])}
            for label in shown
        ]
    return record


def _counts(cases: Sequence[Row]) -> np.ndarray:
    """Sums, for referable people and then healthy ones, the weight called rightly, all weight, and its squares."""
    counts = np.zeros((2, 3))
    for case in cases:
        if case["referable"] or (case["gradable"] and case["stage"] == 0):
            weight = case["weight"]
            is_right = case["cleared"] != case["referable"]
            counts[int(not case["referable"])] += (weight if is_right else 0, weight, weight**2)
    return counts


def _rate(right: float, total: float, squares: float) -> Figures | None:
    if not total:
        return None
    return {"value": right / total, "interval": wilson_interval(right / total, total**2 / squares)}


def _is_worse(own: np.ndarray, others: np.ndarray) -> bool:
    """Says whether a group is clearly worse: its interval lies wholly below that of all the other cases."""
    pairs = zip((_rate(*row) for row in own.tolist()), (_rate(*row) for row in others.tolist()), strict=True)
    return any(mine and theirs and mine["interval"][1] < theirs["interval"][0] for mine, theirs in pairs)


def _figures(cases: Sequence[Row]) -> Figures:
    sensitivity, specificity = (_rate(*row) for row in _counts(cases).tolist())
    staged = [case for case in cases if case["gradable"] and None not in (case["stage"], case["model_stage"])]
    return {"n": len(cases), "sensitivity": sensitivity, "specificity": specificity} | agreement(
        [(case["stage"], case["model_stage"], case["model_score"], str(case["visit__person"])) for case in staged],
        [case["weight"] for case in staged],
    )


def agreement(rows: Sequence[tuple[int, int, float, str]], weights: Sequence[float] | None = None) -> Figures:
    """Gives kappa and the referable AUC, from rows of truth, predicted stage, score and patient."""
    if not rows:
        return {"kappa": None, "auc": None}
    truth, predicted, scores, patients = zip(*rows, strict=True)
    data = metrics.Predictions(
        np.array(truth),
        np.array(predicted),
        metrics.number_patients(list(patients)),
        {"referable": np.array(scores)},
        None if weights is None else np.array(weights, float),
    )
    figures = metrics.evaluate(data, resamples=RESAMPLES)
    kappa = figures["qwk"]
    auc = figures["referable"]["auc"]
    return {
        "kappa": None if kappa is None else {"value": kappa, "interval": figures["intervals"]["qwk"]},
        "auc": None if auc is None else {"value": auc, "interval": figures["intervals"]["referable"]["auc"]},
    }
