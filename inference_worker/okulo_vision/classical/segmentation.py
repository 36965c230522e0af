"""Finds the disc by watershed, and lesions from the filter bank's detail bands.

The paper doesn't say how bands become masks. Here bright detail is exudate, and dark detail that lies on no long line
is a red lesion. Nothing has been checked against IRMA, for want of labels.
"""

import math

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage import morphology, segmentation

from okulo_vision.classical.filter_bank import detail
from okulo_vision.field import resize
from okulo_vision.photo import Pixels

DISC_SEARCH_SIZE = 160
DISC_RADIUS = 0.075
# Responses this many times the image's typical one are given even odds.
EVEN_ODDS = 8
Floats = NDArray[np.float32]


def enhanced_green(rgb: Pixels, mask: Pixels) -> Pixels:
    """Applies CLAHE to the green channel.

    The surround takes the field's own level, or its edge would be the strongest detail of all.
    """
    green = np.where(_inner(mask), rgb[..., 1], round(cv2.mean(rgb, mask)[1])).astype(np.uint8)
    return np.asarray(cv2.createCLAHE(2.0, (8, 8)).apply(green))


def _inner(mask: Pixels, share: float = 0.02) -> NDArray[np.bool_]:
    return np.asarray(cv2.erode(mask, np.ones((1 + int(share * len(mask)),) * 2, np.uint8), borderValue=(0,)) > 0)


def find_disc(green: Pixels, mask: Pixels) -> NDArray[np.bool_]:
    """Returns a mask of the optic disc, grown by watershed from the brightest broad spot."""
    size = DISC_SEARCH_SIZE
    radius = round(DISC_RADIUS * size)
    small = resize(green, size, size)
    without_vessels = cv2.morphologyEx(small, cv2.MORPH_CLOSE, morphology.disk(3))
    opened = morphology.reconstruction(cv2.erode(without_vessels, morphology.disk(radius // 2)), without_vessels)
    smooth = morphology.reconstruction(cv2.dilate(opened, morphology.disk(3)), opened, "erosion")
    peaks = morphology.local_maxima(smooth) & _inner(resize(mask, size, size), 0.06)
    y, x = divmod(int(np.argmax(cv2.GaussianBlur(without_vessels, (0, 0), radius / 2) * peaks)), size)
    markers = cv2.circle(np.zeros((size, size), np.int32), (x, y), 2 * radius, (2,))
    cv2.circle(markers, (x, y), radius // 3, (1,), -1)
    gradient = cv2.morphologyEx(without_vessels, cv2.MORPH_GRADIENT, morphology.disk(3))
    disc = (segmentation.watershed(gradient, markers) == 1).astype(np.uint8)
    return np.asarray(cv2.resize(disc, green.shape[::-1], interpolation=cv2.INTER_NEAREST) > 0)


def lesion_responses(green: Pixels, mask: Pixels, disc: NDArray[np.bool_]) -> dict[str, Pixels]:
    """Returns a map from 0 to 255 for each kind, with `irma` beside the four outlined kinds."""
    size = len(green)
    image = green.astype(np.float32)
    level = max(1, round(math.log2(size / 256)))
    fine = detail(image, level, level + 1)
    coarse = detail(image, level, level + 3)
    fine_dark = (-fine).clip(0)
    dark = (-coarse).clip(0)
    spots = fine_dark - _on_lines(fine_dark, size // 60)
    blots = dark - _on_lines(dark, size // 14)
    broad = np.asarray(cv2.morphologyEx(coarse.clip(0), cv2.MORPH_OPEN, morphology.disk(1 + size // 200)))
    responses = {
        "microaneurysm": spots,
        "haemorrhage": np.asarray(cv2.morphologyEx(blots, cv2.MORPH_OPEN, morphology.disk(1 + size // 500))),
        "hard_exudate": coarse.clip(0) - broad / 2,
        "soft_exudate": broad,
        "irma": (fine_dark - spots - _on_lines(fine_dark, size // 20)).clip(0),
    }
    searched = _inner(mask, 0.05) & ~(cv2.dilate(disc.astype(np.uint8), np.ones((size // 20,) * 2, np.uint8)) > 0)
    typical = EVEN_ODDS * max(float(np.median(np.abs(fine[searched]))) if searched.any() else 0, 0.5)
    return {kind: (255 * searched * each / (each + typical)).astype(np.uint8) for kind, each in responses.items()}


def _on_lines(response: Floats, length: int) -> Floats:
    """Keeps the part of a response that a straight line of this length fits into, in any of twelve directions."""
    reach = max(2, length // 2)
    kept = np.zeros_like(response)
    for angle in np.linspace(0, np.pi, 12, endpoint=False):
        x = round(reach * np.cos(angle))
        y = round(reach * np.sin(angle))
        line = cv2.line(np.zeros((2 * reach + 1,) * 2, np.uint8), (reach - x, reach - y), (reach + x, reach + y), (1,))
        kept = np.maximum(kept, cv2.morphologyEx(response, cv2.MORPH_OPEN, line))
    return np.asarray(np.minimum(kept, response), dtype=np.float32)
