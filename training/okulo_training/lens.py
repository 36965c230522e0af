"""Imitates a phone that looks through a hand-held lens, which shows its own rim and reflects the room."""

import cv2
import numpy as np
from numpy.random import Generator

from okulo_training import degrade
from okulo_training.veils import Veil
from okulo_vision.field import resize
from okulo_vision.photo import Pixels


def through_a_lens(rgb: Pixels, room: Pixels, rng: Generator) -> Pixels:
    """Sets a picture in a lens's rim, with a room behind, in the colours of a white light."""
    size = len(rgb)
    inner = round(size * rng.uniform(0.4, 0.52))
    margin = size // 2 - inner
    if margin > 0:
        smaller = resize(rgb, size - 2 * margin, size - 2 * margin)
        rgb = np.pad(smaller, ((margin, margin), (margin, margin), (0, 0)))
    rgb = (rgb * rng.uniform((0.45, 0.7, 0.5), (0.9, 1.3, 1.5)) + rng.uniform(0, 40, 3)).clip(0, 255).astype(np.uint8)
    outside = (room * rng.uniform(0.1, 0.7)).astype(np.uint8)
    centre = (size // 2, size // 2)
    for ring in range(3, -1, -1):
        grey = rng.uniform(5, 70) * rng.uniform(0.8, 1.3, 3)
        cv2.circle(outside, centre, inner + round(size * 0.025 * (ring + 1)), grey.tolist(), -1)
    hole = cv2.GaussianBlur(degrade.circle_mask(size, inner - size // 50), (0, 0), size * rng.uniform(0.003, 0.03))
    share = hole.astype(np.float32) / 255
    return _with_reflections(np.asarray(cv2.blendLinear(rgb, outside, share, 1 - share)), inner, rng)


def _with_reflections(rgb: Pixels, radius: int, rng: Generator) -> Pixels:
    """Adds the lamp's two images, streaks, window panes and, at times, a bright crescent at the rim."""
    size = len(rgb)
    cover = np.zeros((size, size), np.float32)
    for point in rng.normal(size / 2, size / 14, (2, 2)):
        cv2.circle(cover, point.astype(int).tolist(), round(size * rng.uniform(0.005, 0.025)), (1,), -1)
    for point in rng.normal(size / 2, size / 5, (rng.integers(2, 12), 2)):
        ends = [each.astype(int).tolist() for each in (point, point + rng.normal(0, size / 30, 2))]
        draw = cv2.line if rng.random() < 0.6 else cv2.rectangle
        draw(cover, ends[0], ends[1], (rng.uniform(0.15, 0.7),), int(rng.integers(1, 3)))
    if rng.random() < 0.4:
        turn = rng.uniform(0, 360)
        thickness = 1 + int(size * rng.uniform(0.01, 0.12))
        cv2.ellipse(
            cover, (size // 2,) * 2, (radius,) * 2, turn, 0, rng.uniform(30, 140), (rng.uniform(0.5, 1),), thickness
        )
    soft = np.asarray(cv2.GaussianBlur(cover, (0, 0), rng.uniform(0.4, 1.2)), np.float32)
    return Veil(rng.uniform((150, 220, 190), 255), soft).over(rgb)
