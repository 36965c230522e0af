"""Bring samples of more than 8 bits down to 8."""

import math

import cv2
import numpy as np

from okulo_vision.photo import Pixels

SENSOR_BITS = (8, 10, 12, 14, 16)
WHITE_16 = 2**16 - 1
PIXELS_SAMPLED = 250_000


def sampled(samples: np.ndarray) -> np.ndarray:
    """Take an even grid of a picture's pixels, which is enough to judge how its values are meant."""
    step = math.ceil(math.sqrt(samples.shape[0] * samples.shape[1] / PIXELS_SAMPLED))
    return samples[::step, ::step]


def white_level(samples: np.ndarray) -> float:
    """Find the value that stands for white, since a sensor's 10, 12 or 14 bits are often stored unscaled in 16."""
    levels = np.unique(samples[np.isfinite(samples)])
    brightest = float(levels.max(initial=0))
    if samples.dtype.kind == "f" and brightest < 2:
        return 1
    if brightest > WHITE_16:
        return 2.0 ** math.ceil(math.log2(brightest))
    # Lettering and padding may have been drawn in the file's own white, whatever the sensor's.
    levels = levels[levels < WHITE_16]
    if len(levels) < 2:
        return WHITE_16
    # No camera has fewer than 256 levels, so wide steps between dim values show a picture that is truly dark.
    finest_step = float(np.median(np.diff(levels)))
    least_white = max(float(levels[-1]), 200 * finest_step)
    return next((2**bits - 1 for bits in SENSOR_BITS if least_white < 2**bits), WHITE_16)


def to_eight_bits(samples: np.ndarray, white: float) -> Pixels:
    if samples.dtype == np.uint8 and white == 255:
        return samples
    if samples.dtype != np.uint16:
        samples = np.nan_to_num(samples.astype(np.float32), copy=False)
        samples.clip(0, white, out=samples)
    return np.asarray(cv2.convertScaleAbs(samples, alpha=255 / white))
