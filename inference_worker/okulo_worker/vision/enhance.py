"""Enhancement steps by name. A bundle's manifest lists the chain that its network was trained with."""

import math
from collections.abc import Callable, Sequence

import cv2
import numpy as np

from okulo_worker.vision.field import keep_inside, resize
from okulo_worker.vision.photo import Pixels

LOCAL_MEAN_GRID = 64
# Flat or hazy images are amplified no further than this, or their noise would pass for lesions.
LEAST_CONTRAST = 1.5
TARGET_CONTRAST = 22


def gaussian(rgb: Pixels, _mask: Pixels) -> Pixels:
    return np.asarray(cv2.GaussianBlur(rgb, (0, 0), 1.5))


def median(rgb: Pixels, _mask: Pixels) -> Pixels:
    return np.asarray(cv2.medianBlur(rgb, 3))


def clahe(rgb: Pixels, _mask: Pixels) -> Pixels:
    lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2LAB)
    lab[..., 0] = cv2.createCLAHE(2.0, (8, 8)).apply(lab[..., 0])
    return np.asarray(cv2.cvtColor(lab, cv2.COLOR_LAB2RGB))


def adaptive_gamma(rgb: Pixels, mask: Pixels) -> Pixels:
    mean = np.clip(np.mean(cv2.mean(rgb, mask)[:3]) / 255, 0.01, 0.99)
    curve = 255 * np.linspace(0, 1, 256) ** (math.log(0.5) / math.log(mean))
    return np.asarray(cv2.LUT(rgb, curve.round().astype(np.uint8)))


def green_channel(rgb: Pixels, _mask: Pixels) -> Pixels:
    return np.asarray(cv2.cvtColor(rgb[..., 1], cv2.COLOR_GRAY2RGB))


def local_mean(rgb: Pixels, mask: Pixels) -> Pixels:
    """Remove illumination and camera colour, then scale the remaining detail to a standard contrast."""
    height, width = mask.shape
    # The rim's steep fall to black would otherwise be the strongest feature in the image.
    rim = 2 * (width // 100) + 1
    inner: Pixels = np.asarray(cv2.erode(mask, np.ones((rim, rim), np.uint8), borderValue=(0,)))
    light, weight = (
        cv2.GaussianBlur(resize(layer, LOCAL_MEAN_GRID, LOCAL_MEAN_GRID).astype(np.float32), (0, 0), 2)
        for layer in (keep_inside(rgb, inner), inner)
    )
    background = cv2.resize(light * (255 / np.maximum(weight, 1))[..., None], (width, height))
    detail = cv2.subtract(rgb, background, np.zeros_like(background), mask=inner, dtype=cv2.CV_32F)
    centre = detail[height // 5 : -height // 5 : 2, width // 5 : -width // 5 : 2, 1]
    contrast = max(float(np.abs(centre).mean()) * 1.4, LEAST_CONTRAST)
    return np.asarray(cv2.addWeighted(detail, TARGET_CONTRAST / contrast, detail, 0, 128, dtype=cv2.CV_8U))


STEPS: dict[str, Callable[[Pixels, Pixels], Pixels]] = {
    step.__name__: step for step in (gaussian, median, clahe, adaptive_gamma, green_channel, local_mean)
}


def enhance(rgb: Pixels, mask: Pixels, chain: Sequence[str]) -> Pixels:
    for name in chain:
        rgb = STEPS[name](rgb, mask)
    return rgb
