"""Scores a bundle on a data set, through the pipeline that serves it. Needs no torch."""

import zlib
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from os import cpu_count

import numpy as np

from okulo.clinical.stages import REFERABLE, SIGHT_THREATENING
from okulo.common.errors import OperatorError
from okulo.reporting import metrics
from okulo.reporting.metrics import Figures, Predictions
from okulo_training.conditions import CONDITIONS
from okulo_training.examples import Example
from okulo_training.people import judge_people, person_figures
from okulo_training.targets import gate_targets, grading_targets
from okulo_vision.analyser import Analyser, Analysis
from okulo_vision.decode import decode, read_file
from okulo_vision.field import find_field
from okulo_vision.outputs import FINDINGS, OEDEMA_OUTPUTS
from okulo_vision.photo import Photo, UnreadableImageError
from okulo_vision.verdict import Scores


def analyse_all(analyser: Analyser, examples: Sequence[Example], condition: str | None = None) -> Iterable[Analysis]:
    """Yields each example's analysis in order, after degrading its image by one of `CONDITIONS` if one is named."""
    pool = ThreadPoolExecutor(cpu_count())
    try:
        yield from pool.map(partial(_analyse, analyser, condition), examples)
    finally:
        pool.shutdown(cancel_futures=True)


def _analyse(analyser: Analyser, condition: str | None, example: Example) -> Analysis:
    try:
        data = read_file(example.path)
        if condition is None:
            return analyser.analyse_bytes(data)
        rgb = decode(data).rgb
    except UnreadableImageError as error:
        raise OperatorError(f"{example.path}: {error}") from error
    field = find_field(rgb)
    square, mask = field.square(rgb, min(1024, field.width_in(rgb)))
    rgb = CONDITIONS[condition](square, mask, np.random.default_rng(zlib.crc32(data)))
    return analyser.analyse(Photo(rgb), find_field(rgb))


def assess(
    examples: Sequence[Example], analyses: Sequence[Analysis], thresholds: Scores, prevalence: float | None = None
) -> tuple[Figures, Predictions | None]:
    """Works out a bundle's figures from its analyses of labelled examples, and its grading model's thresholds.

    Stage figures cover every image taken for a fundus, however poor. Triage figures cover every image.
    """
    pairs = list(zip(examples, analyses, strict=True))
    graded = [(example, analysis) for example, analysis in pairs if example.labels.get("grade")]
    data = _predictions(graded) if graded else None
    figures = metrics.evaluate(data, prevalence) if data else {"n": len(pairs)}
    by_person = person_figures(judge_people(examples, analyses, thresholds))
    extras = {"by_person": by_person, "triage": _triage(pairs), "gate": _gate(pairs), "auc": _other_outputs(pairs)}
    figures |= {name: {key: value for key, value in part.items() if value is not None} for name, part in extras.items()}
    # The figures by person come first, since they are what a programme gets.
    return {"name": examples[0].source, "bundle": analyses[0].bundle, "by_person": {}} | figures, data


Pairs = Sequence[tuple[Example, Analysis]]


def _predictions(pairs: Pairs) -> Predictions:
    diseases = [analysis.disease for _, analysis in pairs]
    return Predictions(
        np.array([int(example.number("grade")) for example, _ in pairs]),
        np.array([disease.grade if disease else metrics.UNGRADABLE for disease in diseases]),
        metrics.number_patients([example.patient for example, _ in pairs]),
        {
            "any_dr": np.array([disease.p_any if disease else 0 for disease in diseases]),
            "referable": np.array([disease.p_referable if disease else 0 for disease in diseases]),
        },
    )


def _share(pairs: Pairs, among: Callable[[Example], bool], counts: Callable[[Analysis], bool]) -> float | None:
    outcomes = [counts(analysis) for example, analysis in pairs if among(example)]
    return metrics.ratio(sum(outcomes), len(outcomes))


def _triage(pairs: Pairs) -> Figures:
    def held(analysis: Analysis) -> bool:
        return analysis.triage != "routine"

    def threatens_sight(example: Example) -> bool:
        return example.number("grade") >= SIGHT_THREATENING or example.number("dme_risk") == 2

    def is_moderate_without_maculopathy(example: Example) -> bool:
        return example.number("grade") == REFERABLE and example.number("dme_risk") < 2

    def reports_laser(analysis: Analysis) -> bool:
        return analysis.disease is not None and "laser" in analysis.disease.findings

    return {
        "referable_not_routine": _share(pairs, lambda each: each.number("grade") >= REFERABLE, held),
        "sight_threatening_not_routine": _share(pairs, threatens_sight, held),
        "healthy_routine": _share(pairs, lambda each: each.number("grade") == 0, lambda each: not held(each)),
        "retake": _share(pairs, lambda each: each.number("grade") >= 0, lambda each: each.triage == "retake"),
        "moderate_not_urgent": _share(pairs, is_moderate_without_maculopathy, lambda each: each.triage != "urgent"),
        "maculopathy_urgent": _share(
            pairs, lambda each: each.number("dme_risk") == 2, lambda each: each.triage == "urgent"
        ),
        "laser_reported": _share(pairs, lambda each: each.number("laser") == 1, reports_laser),
    }


def _gate(pairs: Pairs) -> Figures:
    def marked(name: str, value: float) -> Callable[[Example], bool]:
        return lambda example: gate_targets(example).get(name) == value

    reasons = [each.quality.fault == ex.labels["fault"] for ex, each in pairs if ex.labels.get("fault")]
    wrong = []
    for example, analysis in pairs:
        is_left = gate_targets(example).get("left_eye")
        if is_left in {0, 1}:
            wrong.append(analysis.quality.looks_like == ("right" if is_left else "left"))
    return {
        "taken_for_fundus": _share(pairs, lambda _: True, lambda each: each.quality.modality == "fundus"),
        "taken_for_oct": _share(pairs, lambda _: True, lambda each: each.quality.modality == "oct"),
        "good_passed": _share(pairs, marked("gradable", 1), lambda each: each.quality.gradable),
        "rejects_caught": _share(pairs, marked("gradable", 0), lambda each: not each.quality.gradable),
        "right_reason": metrics.ratio(sum(reasons), len(reasons)),
        "false_side_warnings": metrics.ratio(sum(wrong), len(wrong)),
    }


def _other_outputs(pairs: Pairs) -> Figures:
    """Gives the AUC of each oedema output and other finding that the examples have labels for."""
    figures = {}
    for name in OEDEMA_OUTPUTS + FINDINGS:
        known = [(grading_targets(ex, infer=False).get(name), each.scores.get(name)) for ex, each in pairs]
        if usable := [(truth, score) for truth, score in known if truth in {0, 1} and score is not None]:
            truths, scores = np.array(usable).T
            figures[name] = metrics.auc(truths == 1, scores)
    return figures
