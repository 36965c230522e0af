"""Holds the enhancement steps by name. A bundle's manifest lists those that must be run before its network."""

import math
from collections.abc import Callable, Sequence

import cv2
import numpy as np

from okulo_vision.photo import Pixels

# Not a step: in its place the network takes a vector of measures, from `classical.features`.
HYBRID_FEATURES = "hybrid_features"


def gaussian(rgb: Pixels, _mask: Pixels) -> Pixels:
    return np.asarray(cv2.GaussianBlur(rgb, (0, 0), 1.5))


def median(rgb: Pixels, _mask: Pixels) -> Pixels:
    return np.asarray(cv2.medianBlur(rgb, 3))


def clahe(rgb: Pixels, _mask: Pixels) -> Pixels:
    lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2LAB)
    lab[..., 0] = cv2.createCLAHE(2.0, (8, 8)).apply(lab[..., 0])
    return np.asarray(cv2.cvtColor(lab, cv2.COLOR_LAB2RGB))


def adaptive_gamma(rgb: Pixels, mask: Pixels) -> Pixels:
    """Applies the gamma that brings the field's mean level to mid-grey."""
    mean = np.clip(np.mean(cv2.mean(rgb, mask)[:3]) / 255, 0.01, 0.99)
    curve = 255 * np.linspace(0, 1, 256) ** (math.log(0.5) / math.log(mean))
    return np.asarray(cv2.LUT(rgb, curve.round().astype(np.uint8)))


def green_channel(rgb: Pixels, _mask: Pixels) -> Pixels:
    return np.asarray(cv2.cvtColor(rgb[..., 1], cv2.COLOR_GRAY2RGB))


STEPS: dict[str, Callable[[Pixels, Pixels], Pixels]] = {
    step.__name__: step for step in (gaussian, median, clahe, adaptive_gamma, green_channel)
}


def enhance(rgb: Pixels, mask: Pixels, chain: Sequence[str]) -> Pixels:
    """Runs a chain of steps, and returns what a network takes: RGB, with the field's mask as a fourth channel."""
    for name in chain:
        rgb = STEPS[name](rgb, mask)
    pixels: Pixels = np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2RGBA))
    cv2.mixChannels([mask], [pixels], [0, 3])
    return pixels
