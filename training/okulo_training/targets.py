"""Says what each network should answer for a labelled image. A missing or NaN answer is unknown."""

import math

import numpy as np

from okulo_training.examples import Example
from okulo_vision.outputs import FAULTS, FINDINGS, OEDEMA_OUTPUTS, REFERABLE, STAGE_OUTPUTS

OCT_CLASSES_COLUMN = "label"
# The distance from exudate to the fovea, in disc diameters, that stands for no exudate at all.
NO_EXUDATE = 99
GRADABLE = {"good": 1.0, "usable": 0.85, "borderline": 0.5, "reject": 0.0}
# Exudate counts as central within one disc diameter of the fovea. A measured distance is unsure between these.
CENTRE_DISTANCES = (0.75, 1.25)
# The least and the greatest target that the lesion map gives. It marks a reflection more often than it misses exudate.
MAP_TARGETS = (0.02, 0.8)


def stage_targets(stage: float) -> dict[str, float]:
    """Restates a stage as ordinal targets: whether it is above 0, 1, 2 and 3."""
    return {} if math.isnan(stage) else {name: float(stage > below) for below, name in enumerate(STAGE_OUTPUTS)}


def centre_target(distance: float) -> float:
    """Says whether exudate at this many disc diameters from the fovea is central."""
    return float(np.interp(distance, CENTRE_DISTANCES, (1, 0)))


def grading_targets(example: Example, *, infer: bool = True) -> dict[str, float]:
    """Returns a grading model's targets. With `infer`, they include what only follows from the labels."""
    stage = example.number("grade")
    targets = stage_targets(stage) | {name: example.number(name) for name in FINDINGS}
    risk = example.number("dme_risk")
    if example.number("exudates") == 0:
        risk = 0
    if not math.isnan(risk):
        targets |= {"oedema": float(risk >= 1), "centre_oedema": float(risk >= 2)}
    if example.number("exudates") == 1:
        targets["oedema"] = 1.0
    # Certain enough to measure against. Training also takes moderate eyes to have no scars, which is only likely.
    if math.isnan(targets["laser"]) and stage < REFERABLE:
        targets["laser"] = 0.0
    if not infer:
        return targets
    return _inferred(example) | {name: value for name, value in targets.items() if not math.isnan(value)}


def _inferred(example: Example) -> dict[str, float]:
    stage = example.number("grade")
    distance = example.number("exudate_to_fovea")
    targets = {}
    # Laser is given for worse disease than this, and hard exudates make an eye at least moderate.
    if stage <= REFERABLE:
        targets["laser"] = 0.0
    if example.number("exudates") == 1:
        targets |= {"any": 1.0, "referable": 1.0}
    if stage < REFERABLE:
        targets |= dict.fromkeys(OEDEMA_OUTPUTS, 0.0)
    elif not math.isnan(distance) and example.number("laser") != 1:
        found = {"oedema": float(distance < NO_EXUDATE), "centre_oedema": centre_target(distance)}
        targets |= {name: float(np.clip(value, *MAP_TARGETS)) for name, value in found.items()}
    return targets


def fault_targets(fault: str) -> dict[str, float]:
    return {name: float(name == fault) for name in FAULTS}


def _quality(example: Example) -> dict[str, float]:
    """Puts labels of several kinds on one scale. Only 0 and 1 are certain; the rest are our estimates."""
    if verdict := example.labels.get("quality"):
        fault = example.labels.get("fault")
        return {"gradable": GRADABLE[verdict]} | (fault_targets(fault) if fault else {})
    if example.number("good_quality") == 1:
        return {"gradable": 1.0}
    if example.number("good_quality") == 0:
        clarity, field, artefact = map(example.number, ("clarity", "field_definition", "artefact"))
        gradable = min(
            np.interp(clarity, (1, 4, 6, 8), (0, 0.5, 0.93, 0.97)),
            np.interp(field, (1, 4, 6), (0, 0.6, 0.97)),
            np.interp(artefact, (6, 8, 10), (0.97, 0.85, 0)),
        )
        return {"gradable": float(gradable)} | ({"off_centre": 1.0} if field <= 4 else {})
    if example.number("cataract") == 1:
        return {"gradable": 0.15, "blurred": 0.85, "off_centre": 0.0}
    # In a set that rates quality, the unrated images are as often poor as the rated ones.
    return {} if "quality" in example.labels else {"gradable": 0.95}


def _parts(quality: dict[str, float]) -> dict[str, float]:
    """Says which parts a real photograph shows. A badly aimed one may show either, and a poor one its disc."""
    if "gradable" not in quality or quality.get("off_centre"):
        return {}
    gradable = quality["gradable"]
    return {"macula": gradable} | ({"disc": gradable} if gradable > 0.5 or quality.get("blurred") else {})


def _left_eye(example: Example) -> float:
    """Says whether it is a left eye. A label outranks the landmarks, since some cameras invert the picture."""
    if eye := example.labels.get("eye"):
        return float(eye == "left")
    disc_to_fovea = example.number("fovea_x") - example.number("disc_x")
    return math.nan if math.isnan(disc_to_fovea) else float(disc_to_fovea > 0)


def gate_targets(example: Example) -> dict[str, float]:
    if example.shows_no_eye:
        return {"fundus": 0.0, "oct": 0.0}
    if OCT_CLASSES_COLUMN in example.labels and "grade" not in example.labels:
        return {"fundus": 0.0, "oct": 1.0}
    quality = _quality(example)
    return {"fundus": 1.0, "oct": 0.0, "left_eye": _left_eye(example)} | quality | _parts(quality)
