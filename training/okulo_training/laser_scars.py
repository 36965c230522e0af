"""Draws the scars of scatter laser on any eye. The real examples come from few cameras, which would give them away."""

import cv2
import numpy as np
from numpy.random import Generator

from okulo_vision.photo import Pixels

# The laser spares the macula and the disc, which lie within about this share of the side from the centre.
SPARED = (0.27, 0.4)


def add_laser_scars(square: Pixels, rng: Generator) -> Pixels:
    """Returns a cached square with rows of round, pale scars towards its edge, some of them with dark pigment."""
    size = len(square)
    radius = size * rng.uniform(0.009, 0.02)
    pale = np.zeros((size, size), np.float32)
    pigment = np.zeros((size, size), np.float32)
    pigmented = rng.uniform(-0.2, 1.1)
    for point in _burns(size, radius, rng):
        axes = (radius * rng.uniform(0.7, 1.25, 2)).round().astype(int).tolist()
        cv2.ellipse(pale, point.astype(int).tolist(), axes, rng.uniform(0, 180), 0, 360, (rng.uniform(0.4, 1),), -1)
        for _ in range(3 * (rng.random() < pigmented)):
            clump = (point + rng.normal(0, radius / 3, 2)).astype(int).tolist()
            cv2.circle(pigment, clump, round(radius * rng.uniform(0.2, 0.55)), (rng.uniform(0.4, 1),), -1)
    change = cv2.GaussianBlur(pale, (0, 0), radius * rng.uniform(0.15, 0.4))[..., None] * _pallor(rng)
    change -= cv2.GaussianBlur(pigment, (0, 0), radius / 6)[..., None] * np.float32(rng.uniform(0.3, 0.9))
    scarred = square.copy()
    scarred[..., :3] = (square[..., :3] * np.exp(change)).clip(0, 255)
    return scarred


def _pallor(rng: Generator) -> np.ndarray:
    """Returns the log of how much a scar brightens red, green and blue."""
    return (rng.uniform(0.12, 0.45) * rng.uniform((0.2, 0.9, 0.7), (0.7, 1.1, 1.3))).astype(np.float32)


def _burns(size: int, radius: float, rng: Generator) -> np.ndarray:
    """Returns the points of a loose grid, over a sector of the periphery or all of it."""
    steps = np.arange(0, size, radius * rng.uniform(2.8, 4.5))
    points = np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)
    points += rng.normal(0, radius / 2, points.shape)
    x, y = (points / size - 0.5).T
    in_sector = np.cos(np.arctan2(y, x) - rng.uniform(0, 2 * np.pi)) > rng.uniform(-1.6, 0.3)
    return np.asarray(points[in_sector & (np.hypot(x, y) > rng.uniform(*SPARED)) & (rng.random(len(points)) < 0.85)])
