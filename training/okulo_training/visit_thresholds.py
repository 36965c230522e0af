"""Calibrates a grading model's score for a whole visit, and sets the threshold that an uncalibrated camera uses."""

from collections.abc import Sequence

import numpy as np
from scipy.special import logit

from okulo_training import calibrate
from okulo_training.people import JudgedPerson

# A camera that nobody has calibrated errs towards catching disease.
PEOPLE_CAUGHT = 0.97


def visit_thresholds(people: Sequence[JudgedPerson]) -> dict[str, float]:
    """Returns the manifest's entries for visits, from people whose verdicts were reached without them."""
    known = [each for each in people if each.truth.referable is not None and each.verdict.refers_up_to is not None]
    scores = calibrate.Column(
        logit(np.array([each.verdict.refers_up_to for each in known], float)),
        np.array([each.truth.referable for each in known], float),
        [each.source for each in known],
    )
    if not scores.has_both:
        return {}
    scale, shift = calibrate.platt(scores)
    threshold = calibrate.keeping(calibrate.calibrated(scores, (scale, shift)), PEOPLE_CAUGHT)
    return {"visit": round(threshold, 4), "visit_scale": round(scale, 4), "visit_shift": round(shift, 4)}
