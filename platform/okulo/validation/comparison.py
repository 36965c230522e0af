"""Adapts a last layer to two thirds of some graded people, and compares it with the model in use on the rest."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from okulo.clinical import calibration
from okulo.clinical.calibration import GradedPerson
from okulo.clinical.model_results import Triage
from okulo.reporting.metrics import Figures, area_under_curve
from okulo.validation import fitting
from okulo.validation.graded_visits import Features, GradedPicture, GradedVisit
from okulo.validation.models import Outcome
from okulo.validation.rates import rates_of
from okulo_vision import verdict
from okulo_vision.last_layer import Floats, Head
from okulo_vision.visit import visit_threshold

HELD_OUT_ONE_IN = 3
# In the people fitted on. Half as many again are needed among those held out.
LEAST_REFERABLE = 20
LEAST_OTHERS = 40
RESAMPLES = 1000
# More would add little, and would hold a worker for longer.
MOST_PEOPLE = 2000


@dataclass(frozen=True)
class Model:
    """Holds what it takes to judge a visit from its pictures' features."""

    head: Head
    thresholds: Mapping[str, float]


@dataclass(frozen=True)
class Comparison:
    """Holds the outcome, the figures behind it, and the adapted model unless there were too few people."""

    outcome: Outcome
    figures: Figures
    adapted: Model | None = None


def adapt_and_compare(
    base: Model, in_use: Model, visits: Sequence[GradedVisit], features: Mapping[str, Features]
) -> Comparison:
    """Adapts `base`. There is one visit a person, and `features` has those of each graded picture, by its id."""
    visits = sorted((each for each in visits if each.grade.referable is not None), key=_lot)[:MOST_PEOPLE]
    held_out = [each for each in visits if _lot(each) % HELD_OUT_ONE_IN == 0]
    fitted_on = [each for each in visits if _lot(each) % HELD_OUT_ONE_IN]
    return adapt_on(base, in_use, fitted_on, held_out, features)


def adapt_on(
    base: Model,
    in_use: Model,
    fitted_on: Sequence[GradedVisit],
    held_out: Sequence[GradedVisit],
    features: Mapping[str, Features],
) -> Comparison:
    """Adapts `base` to some people, and compares it on others."""
    counts = {"fitted_on": _count(fitted_on, features), "held_out": _count(held_out, features)}
    if any((more := _shortfall(**counts)).values()):
        return Comparison(Outcome.TOO_FEW, counts | {"more": more})
    try:
        # A worker has one core. Spread over cores that others are using, the fit takes ten times as long.
        with threadpool_limits(1):
            adapted, widths = _adapt(base, fitted_on, features)
        reset = replace(in_use, thresholds=_thresholds_for(_judged(in_use, fitted_on, features), in_use.thresholds))
    except calibration.TooFewError as error:
        more = {"referable": error.more_referable, "others": error.more_others}
        return Comparison(Outcome.TOO_FEW, counts | {"more": {kind: _in_all(count) for kind, count in more.items()}})
    models = {"in_use": in_use, "reset": reset, "adapted": adapted}
    people = {
        name: [visit.scored(model.thresholds) for visit in _judged(model, held_out, features)]
        for name, model in models.items()
    }
    areas, gain = _areas_under_curve(people)
    rows = {name: _row(held_out, people[name], model) | {"auc": areas[name]} for name, model in models.items()}
    figures = counts | {"rows": rows, "gain": gain, "prior_widths": widths}
    return Comparison(_outcome(rows, gain), figures, adapted)


def _lot(visit: GradedVisit) -> int:
    """Draws a person's lot. It never changes, so adapting again can't look for a luckier split."""
    return int.from_bytes(hashlib.sha256(visit.person.encode()).digest()[:4])


def _to_learn_from(visit: GradedVisit, features: Mapping[str, Features]) -> list[GradedPicture]:
    graded = (each for each in visit.pictures if each.id in features and each.grade.referable is not None)
    return [each for each in graded if each.summary["gradable"]]


def _count(visits: Sequence[GradedVisit], features: Mapping[str, Features]) -> dict[str, int]:
    usable = [each for each in visits if _to_learn_from(each, features)]
    referable = sum(bool(each.grade.referable) for each in usable)
    return {"people": len(visits), "referable": referable, "others": len(usable) - referable}


def _shortfall(fitted_on: Mapping[str, int], held_out: Mapping[str, int]) -> dict[str, int]:
    """Says about how many more people of each kind it would take for both groups to be large enough."""
    return {
        kind: max(0, _in_all(least - fitted_on[kind]), (least // 2 - held_out[kind]) * HELD_OUT_ONE_IN)
        for kind, least in {"referable": LEAST_REFERABLE, "others": LEAST_OTHERS}.items()
    }


def _in_all(fitted_on: int) -> int:
    return math.ceil(fitted_on * HELD_OUT_ONE_IN / (HELD_OUT_ONE_IN - 1))


def _adapt(
    base: Model, visits: Sequence[GradedVisit], features: Mapping[str, Features]
) -> tuple[Model, dict[str, float]]:
    """Fits the layer, and sets its thresholds on scores that each came from a fit without that person."""
    pictures = [(visit, each) for visit in visits for each in visit.pictures if each.id in features]
    rows = np.array([features[each.id] for _visit, each in pictures], np.float64)
    teaching = {each.id for visit in visits for each in _to_learn_from(visit, features)}
    answers = [_targets(each) if each.id in teaching else {} for _visit, each in pictures]
    targets: dict[str, Floats] = {
        name: np.array([each.get(name, np.nan) for each in answers], np.float64)
        for name in ("any", "referable")
        if name in base.head.outputs
    }
    folds = np.array([_lot(visit) // HELD_OUT_ONE_IN % fitting.FOLDS for visit, _picture in pictures])
    fit = fitting.fit(base.head, rows, targets, folds)
    chances = base.head.probabilities_of(base.head.logits(rows) + fit.changes_out_of_fold)
    by_id = {each.id: scores for (_visit, each), scores in zip(pictures, chances, strict=True)}
    out_of_fold = [_with_scores(visit, by_id, base.thresholds) for visit in visits]
    return Model(fit.head, _thresholds_for(out_of_fold, base.thresholds)), fit.prior_widths


def _targets(picture: GradedPicture) -> dict[str, float]:
    """Says what the model should answer. The graver stages and oedema are too rare to learn from one programme."""
    grade = picture.grade
    if grade.referable:
        return {"any": 1, "referable": 1}
    return {"referable": 0} | ({} if grade.stage is None else {"any": float(grade.stage > 0)})


def _thresholds_for(visits: Sequence[GradedVisit], thresholds: Mapping[str, float]) -> dict[str, float]:
    """Sets the threshold for a visit by the rule for a camera, and that for one photograph to catch as many."""
    for_a_visit = calibration.calibrate([each.scored(thresholds) for each in visits]).threshold
    pictures = (each for visit in visits for each in visit.pictures if "grade" in each.summary)
    scores = [each.summary["p_referable"] for each in pictures if each.grade.referable]
    lowest = np.quantile(scores or [thresholds["refer"]], 1 - calibration.TO_CATCH, method="lower")
    for_a_photograph = round(float(np.clip(lowest, calibration.LOWEST_THRESHOLD, 0.5)), 4)
    return {**thresholds, "visit": for_a_visit, "refer": for_a_photograph}


def _judged(model: Model, visits: Sequence[GradedVisit], features: Mapping[str, Features]) -> list[GradedVisit]:
    """Gives the visits with the results that a model would have given their pictures."""
    ids = [each.id for visit in visits for each in visit.pictures if each.id in features]
    chances = model.head.probabilities_of(model.head.logits(np.array([features[each] for each in ids], np.float64)))
    by_id = dict(zip(ids, chances, strict=True))
    return [_with_scores(visit, by_id, model.thresholds) for visit in visits]


def _with_scores(visit: GradedVisit, scores: Mapping[str, verdict.Scores], thresholds: verdict.Scores) -> GradedVisit:
    def summary_of(picture: GradedPicture) -> Mapping[str, Any]:
        was = picture.summary
        if picture.id not in scores:
            return was
        disease = verdict.judge_disease(scores[picture.id], thresholds)
        quality = verdict.Quality("fundus", was["p_gradable"], was["fault"])
        return {**was, **asdict(disease), "triage": verdict.triage(quality, disease)}

    return replace(visit, pictures=[replace(each, summary=summary_of(each)) for each in visit.pictures])


def _row(visits: Sequence[GradedVisit], people: Sequence[GradedPerson], model: Model) -> Figures:
    threshold = visit_threshold(model.thresholds)
    grave = [person for visit, person in zip(visits, people, strict=True) if visit.grade.is_sight_threatening]
    return rates_of(people, threshold) | {"grave_missed": sum(each.is_cleared_at(threshold) for each in grave)}


def _areas_under_curve(people: Mapping[str, Sequence[GradedPerson]]) -> tuple[dict[str, Figures], Figures]:
    """Gives each model's AUC, and the adapted one's gain, with intervals from resampling the same people for all."""
    scored = np.array([each.triage_anyway != Triage.RETAKE or each.score > 0 for each in people["in_use"]])
    ill = np.array([each.referable for each in people["in_use"]])
    weights = np.array([each.weight for each in people["in_use"]]) * scored
    rng = np.random.default_rng(0)
    # Referable people and the others are resampled apart, so that no draw lacks either.
    draws = np.ones((RESAMPLES + 1, len(ill)))
    for group in (ill & scored, ~ill & scored):
        draws[1:, group] = rng.multinomial(group.sum(), np.full(group.sum(), 1 / group.sum()), RESAMPLES)
    areas = {}
    for name, each_person in people.items():
        ranks = np.unique([each.score for each in each_person], return_inverse=True)[1]
        areas[name] = np.array([area_under_curve(ill, ranks, weights * draw) for draw in draws])
    return {name: _estimate(each) for name, each in areas.items()}, _estimate(areas["adapted"] - areas["in_use"])


def _estimate(draws: Floats) -> Figures:
    low, high = np.percentile(draws[1:], (2.5, 97.5)).tolist()
    return {"value": float(draws[0]), "interval": None if low == high else (low, high)}


def _outcome(rows: Mapping[str, Figures], gain: Figures) -> Outcome:
    if (gain["interval"] or [gain["value"]])[0] <= 0:
        return Outcome.NO_BETTER
    adapted = rows["adapted"]
    # A model in use that clears next to nobody misses nobody either, so the aim for sensitivity is enough to match.
    to_catch = min(rows["in_use"]["sensitivity"]["value"], rows["reset"]["sensitivity"]["value"], calibration.TO_CATCH)
    if adapted["sensitivity"]["value"] < to_catch or adapted["grave_missed"] > rows["in_use"]["grave_missed"]:
        return Outcome.MISSES_MORE
    return Outcome.BETTER
