"""Turns a data set's images into people, each with what the labels say and the model's verdict on their visit."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from okulo.clinical.stages import REFERABLE, SIGHT_THREATENING
from okulo.common.proportions import wilson_interval
from okulo.reporting import metrics
from okulo.reporting.metrics import Figures
from okulo_training.examples import PATIENT_AND_EYE, Example
from okulo_vision.analyser import Analysis
from okulo_vision.verdict import Scores
from okulo_vision.visit import VisitVerdict, judge_visit

# The lowest and highest stage that each word of a `retinopathy` column may stand for.
STAGES_BY_WORD = {"none": (0, 0), "nonproliferative": (1, 3), "proliferative": (4, 4)}
ANY_STAGE = (0, 4)
HAS_OEDEMA = {"1", "1.0", "yes", "true", "centre", "non_centre"}


@dataclass(frozen=True)
class Truth:
    """Holds what the labels say of a person's worse eye. Each answer is None where they leave it open."""

    any_retinopathy: bool | None
    referable: bool | None
    sight_threatening: bool | None

    @classmethod
    def of(cls, images: Sequence[Example]) -> Truth:
        lowest, highest = map(max, zip(*map(_stages, images), strict=True))
        has_oedema = any(map(_has_oedema, images))
        has_centre_oedema = any(each.number("dme_risk") == 2 for each in images)

        def reaches(stage: int) -> bool | None:
            return None if lowest < stage <= highest else lowest >= stage

        return cls(
            any_retinopathy=has_oedema or reaches(1),
            referable=has_oedema or reaches(REFERABLE),
            sight_threatening=has_centre_oedema or reaches(SIGHT_THREATENING),
        )


@dataclass(frozen=True)
class JudgedPerson:
    """Pairs one person's labels with the model's verdict on all their images."""

    source: str
    patient: str
    truth: Truth
    verdict: VisitVerdict


def _stages(example: Example) -> tuple[int, int]:
    if example.labels.get("grade"):
        return int(example.number("grade")), int(example.number("grade"))
    return STAGES_BY_WORD.get(re.sub(r"[^a-z]", "", example.labels.get("retinopathy", "").lower()), ANY_STAGE)


def _has_oedema(example: Example) -> bool:
    return example.number("dme_risk") >= 1 or example.labels.get("oedema", "").lower() in HAS_OEDEMA


def _side(example: Example) -> str | None:
    named = PATIENT_AND_EYE.fullmatch(example.path.stem)
    return example.labels.get("eye") or (named[2].lower() if named else None)


def judge_people(examples: Sequence[Example], analyses: Iterable[Analysis], thresholds: Scores) -> list[JudgedPerson]:
    """Judges each patient's images as one visit, by a grading model's thresholds."""
    visits: dict[tuple[str, str], list[tuple[Example, Analysis]]] = defaultdict(list)
    for example, analysis in zip(examples, analyses, strict=True):
        visits[example.source, example.patient].append((example, analysis))
    people = []
    for (source, patient), images in visits.items():
        verdict = judge_visit([(_side(example), analysis.summary()) for example, analysis in images], thresholds)
        people.append(JudgedPerson(source, patient, Truth.of([example for example, _ in images]), verdict))
    return people


def person_figures(people: Sequence[JudgedPerson]) -> Figures:
    """Gives the rates by person, with Wilson's intervals. A retake clears nobody, so it counts as caught."""
    if all(each.truth.any_retinopathy is None for each in people):
        return {}

    def is_cleared(among: Callable[[Truth], bool | None]) -> list[bool]:
        return [each.verdict.triage == "routine" for each in people if among(each.truth)]

    def is_caught(among: Callable[[Truth], bool | None]) -> list[bool]:
        return [not cleared for cleared in is_cleared(among)]

    outcomes = {
        "sensitivity": is_caught(lambda truth: truth.referable),
        "specificity": is_cleared(lambda truth: truth.referable is False),
        "ungradable": [each.verdict.least_triage == "retake" for each in people],
        "sight_threatening_sensitivity": is_caught(lambda truth: truth.sight_threatening),
        "any_retinopathy_sensitivity": is_caught(lambda truth: truth.any_retinopathy),
    }
    rates = {name: sum(each) / len(each) for name, each in outcomes.items() if each}
    return {
        "people": len(people),
        "referable_people": len(outcomes["sensitivity"]),
        **rates,
        "auc": _auc(people),
        "intervals": {name: wilson_interval(rate, len(outcomes[name])) for name, rate in rates.items()},
    }


def _auc(people: Sequence[JudgedPerson]) -> float | None:
    known = [each for each in people if each.truth.referable is not None and each.verdict.p_referable is not None]
    truths = np.array([each.truth.referable for each in known], bool)
    return metrics.auc(truths, np.array([each.verdict.p_referable for each in known])) if known else None
