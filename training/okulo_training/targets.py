"""Says what each network should answer for a labelled image. A missing or NaN answer is unknown."""

import math

import numpy as np

from okulo_training.examples import Example
from okulo_vision.outputs import FAULTS, FINDINGS, STAGE_OUTPUTS

OCT_CLASSES_COLUMN = "label"
SOUND = dict.fromkeys(FAULTS, 0.0)


def stage_targets(stage: float) -> dict[str, float]:
    """Restates a stage as ordinal targets: whether it is above 0, 1, 2 and 3."""
    return {} if math.isnan(stage) else {name: float(stage > below) for below, name in enumerate(STAGE_OUTPUTS)}


def grading_targets(example: Example, *, infer: bool = True) -> dict[str, float]:
    """Returns a grading model's targets. With `infer`, an unlabelled mild or healthy eye is taken to have no oedema."""
    stage = example.number("grade")
    risk = example.number("dme_risk")
    # Hard exudates make an eye at least moderate, so milder eyes have none.
    if infer and math.isnan(risk) and stage <= 1:
        risk = 0
    oedema = {} if math.isnan(risk) else {"oedema": float(risk >= 1), "centre_oedema": float(risk >= 2)}
    return stage_targets(stage) | oedema | {name: example.number(name) for name in FINDINGS}


def _quality(example: Example) -> dict[str, float]:
    """Puts readers' labels of several kinds on one scale. Only 0 and 1 are certain; the rest are our estimates."""
    if verdict := example.labels.get("quality"):
        return {"good": SOUND | {"gradable": 1.0}, "usable": {"gradable": 0.85}, "reject": {"gradable": 0.0}}[verdict]
    if example.number("good_quality") == 1:
        return SOUND | {"gradable": 1.0}
    if example.number("good_quality") == 0:
        clarity, field, artefact = map(example.number, ("clarity", "field_definition", "artefact"))
        gradable = min(
            np.interp(clarity, (1, 4, 6, 8), (0, 0.5, 0.93, 0.97)),
            np.interp(field, (1, 4, 6), (0, 0.6, 0.97)),
            np.interp(artefact, (6, 8, 10), (0.97, 0.85, 0)),
        )
        return {"gradable": float(gradable), "off_centre": float(field <= 4)}
    if example.number("cataract") == 1:
        return {"gradable": 0.15, "blurred": 0.85}
    # In a set that rates quality, the unrated images are as often poor as the rated ones.
    return {} if "quality" in example.labels else {"gradable": 0.95} | dict.fromkeys(FAULTS, 0.02)


def gate_targets(example: Example) -> dict[str, float]:
    if example.shows_no_eye:
        return {"fundus": 0.0, "oct": 0.0}
    if OCT_CLASSES_COLUMN in example.labels and "grade" not in example.labels:
        return {"fundus": 0.0, "oct": 1.0}
    left = {"left": 1.0, "right": 0.0}.get(example.labels.get("eye", ""), math.nan)
    disc_to_fovea = example.number("fovea_x") - example.number("disc_x")
    if not math.isnan(disc_to_fovea):
        left = float(disc_to_fovea > 0)
    return {"fundus": 1.0, "oct": 0.0, "left_eye": left} | _quality(example)
