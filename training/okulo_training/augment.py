"""Augments training images with random changes that leave an eye's grade as it was."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from okulo_training import degrade
from okulo_vision.field import keep_inside, resize
from okulo_vision.photo import Pixels

# Chance, and the greatest strength at which a reader could still grade the image.
type Faults = tuple[tuple[degrade.Degradation, float, float], ...]
EVEN: Faults = (
    (degrade.colour_cast, 0.8, 0.7),
    (degrade.dust, 0.15, 1.0),
    (degrade.sensor_dust, 0.15, 1.0),
    (degrade.haze, 0.15, 0.45),
    (degrade.darkness, 0.12, 0.25),
    (degrade.blur, 0.15, 0.14),
    (degrade.sharpening, 0.25, 0.7),
    (degrade.noise, 0.2, 0.25),
    (degrade.jpeg, 0.25, 0.7),
)
# Each of these may hide the macula.
PATCHY: Faults = ((degrade.glare, 0.08, 0.25), (degrade.flare, 0.1, 0.4), (degrade.shadow, 0.15, 0.3))


@dataclass(frozen=True)
class Pose:
    """Describes an affine change of viewpoint about the centre of a square image, in units of its side."""

    linear: NDArray[np.float64]
    shift: NDArray[np.float64]

    @classmethod
    def random(cls, rng: Generator, degrees: float, zoom: tuple[float, float], *, mirror: bool) -> Pose:
        angle = np.radians(rng.uniform(-degrees, degrees))
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        stretch = np.exp(rng.uniform(-0.1, 0.1)) ** np.array([1, -1])
        scale = stretch * rng.uniform(*zoom) * (-1 if mirror else 1, 1)
        return cls(turn * scale, rng.uniform(-0.03, 0.03, 2))

    def move(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """Returns where points come to lie, as fractions of the side."""
        return (points - 0.5) @ self.linear.T + 0.5 + self.shift

    def apply(self, image: Pixels, size: int) -> Pixels:
        if image.shape[0] > 1.3 * size:
            image = resize(image, size, size)
        side = image.shape[0]
        linear = self.linear * size / side
        offset = (size - 1) / 2 + self.shift * size - linear @ np.full(2, (side - 1) / 2)
        return np.asarray(cv2.warpAffine(image, np.column_stack([linear, offset]), (size, size)))


def reframe(square: Pixels, rng: Generator) -> tuple[Pixels, Pixels]:
    """Gives the field another camera's outline, since in some sets the outline goes with the grade."""
    size = square.shape[0]
    mask: Pixels = (square[..., 3] > 250) * np.uint8(255)
    if rng.random() < 0.5:
        radius = round(size * rng.uniform(0.46, 0.54))
        mask &= degrade.circle_mask(size, radius)
    if rng.random() < 0.25:
        band = 1 + int(size * rng.uniform(0, 0.09))
        mask[:band] = mask[-band:] = 0
    return np.asarray(cv2.cvtColor(square, cv2.COLOR_RGBA2RGB)), mask


def roughen(rgb: Pixels, rng: Generator) -> Pixels:
    """Shrinks and compresses an image, as a messaging app would."""
    size = rgb.shape[0]
    side = min(size, round(size * rng.uniform(0.55, 1.3)))
    return resize(degrade.jpeg(resize(rgb, side, side), rng.uniform(0.5, 1), rng), size, size)


def degrade_mildly(rgb: Pixels, mask: Pixels, rng: Generator, faults: Faults = PATCHY + EVEN) -> Pixels:
    """Applies a random few of the faults."""
    for degradation, chance, most in faults:
        if rng.random() < chance:
            rgb = degradation(rgb, rng.uniform(0, most), rng)
    return keep_inside(rgb, mask)
