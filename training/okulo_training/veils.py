"""Imitates what hides part of a retina: glare, shadow and blood. Strength runs from 0 (nothing) to 1 (ruined)."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from okulo_vision.photo import Pixels

# Covers are smooth, so they are drawn on a coarse grid that runs from -1 to 1.
Y, X = np.mgrid[-1:1:32j, -1:1:32j]
# Light that the cornea or the iris throws back is white, blue-green or yellow.
FLARE_TINTS = ((1, 1, 1), (0.75, 0.95, 1), (0.8, 1, 0.9), (1, 1, 0.7), (1, 0.92, 0.8), (0.75, 0.8, 1))


@dataclass(frozen=True)
class Veil:
    """Holds a colour, and how much of each pixel it covers, from 0 to 1."""

    colour: NDArray[np.floating]
    cover: NDArray[np.float32]

    def over(self, rgb: Pixels) -> Pixels:
        flat = np.tile(self.colour.clip(0, 255).astype(np.uint8), (rgb.shape[1], 1))[None].repeat(rgb.shape[0], axis=0)
        return np.asarray(cv2.blendLinear(rgb, flat, 1 - self.cover, self.cover))

    def cover_around(self, point: NDArray[np.float64], reach: float) -> float:
        """Returns the mean cover within reach of a point. Both are fractions of the side."""
        left, top = ((point - reach).clip(0, 0.95) * len(self.cover)).astype(int)
        right, bottom = ((point + reach).clip(0.05, 1) * len(self.cover)).astype(int)
        return float(self.cover[top : bottom + 1, left : right + 1].mean())


def bright_spot(rgb: Pixels, strength: float, rng: Generator) -> Veil:
    return Veil(rng.uniform(215, 255, 3), _enlarged(_spot(strength, rng), rgb))


def shadow(rgb: Pixels, strength: float, rng: Generator) -> Veil:
    return Veil(_shade(rgb, rng), _enlarged(_spot(strength, rng), rgb))


def flare(rgb: Pixels, strength: float, rng: Generator) -> Veil:
    """Imitates a handheld camera that is held off the pupil: a wash of light from one edge, or from all round."""
    tint = np.array(FLARE_TINTS[rng.integers(len(FLARE_TINTS))]) * rng.uniform(0.92, 1.05, 3)
    brightness = rng.uniform(min(230, 60 + 1.3 * cv2.mean(rgb)[1]), 275)
    cover = _edge(strength, rng)
    if rng.random() < 0.2:
        cover = _soft(np.hypot(X - rng.normal(0, 0.15), Y - rng.normal(0, 0.15)) - 1.1 + 0.8 * strength, rng)
    return Veil(tint * brightness, _enlarged(cover * rng.uniform(0.8, 1), rgb))


def eyelid(rgb: Pixels, strength: float, rng: Generator) -> Veil:
    return Veil(_shade(rgb, rng), _enlarged(_edge(strength, rng) * rng.uniform(0.85, 1), rgb))


def small_pupil(rgb: Pixels, fovea: NDArray[np.float64], strength: float, rng: Generator) -> Veil:
    """Imitates the shadow that a narrow pupil casts on the macula."""
    x, y = 2 * fovea - 1 + rng.normal(0, 0.08, 2)
    stretch = np.exp(rng.uniform(-0.3, 0.3))
    distance = np.hypot((X - x) * stretch, (Y - y) / stretch) / (0.2 + 0.45 * strength)
    cover = min(1.0, 0.35 + 0.9 * strength) * np.exp(-(distance ** rng.uniform(2.5, 6)))
    return Veil(_shade(rgb, rng), _enlarged(cover, rgb))


def blood(rgb: Pixels, strength: float, rng: Generator) -> Veil:
    """Imitates a vitreous haemorrhage, which lies in dark red clouds."""
    clouds = np.asarray(
        cv2.resize(rng.normal(0, 0.2, (rng.integers(2, 7),) * 2), X.shape, interpolation=cv2.INTER_CUBIC)
    )
    colour = rng.uniform(50, 150) * np.array([1, rng.uniform(0.1, 0.45), rng.uniform(0.02, 0.25)])
    return Veil(colour, _enlarged(0.55 + 0.55 * strength + clouds, rgb))


def _shade(rgb: Pixels, rng: Generator) -> NDArray[np.float64]:
    """Returns a shadow's colour. Stray light makes it blue-grey rather than black."""
    return rng.uniform(0.03, 0.55) * cv2.mean(rgb)[1] * rng.uniform((0.7, 0.85, 0.8), (1.1, 1.15, 1.4))


def _spot(strength: float, rng: Generator) -> NDArray[np.float64]:
    """Returns the cover of a soft-edged spot that grows, and moves towards the centre, with strength."""
    angle = rng.uniform(0, 2 * np.pi)
    offset = rng.uniform(0, 1.1 - 0.55 * strength)
    stretch = np.exp(rng.uniform(-0.3, 0.3))
    distance = np.hypot((X - offset * np.cos(angle)) * stretch, (Y - offset * np.sin(angle)) / stretch)
    return np.asarray(min(1.0, 0.3 + 1.1 * strength) * np.exp(-((distance / (0.12 + strength)) ** rng.uniform(2.5, 5))))


def _edge(strength: float, rng: Generator) -> NDArray[np.float64]:
    """Returns the cover of something that comes in from one side, most often the top, with a curved front."""
    angle = rng.normal(-np.pi / 2, 0.4) if rng.random() < 0.5 else rng.uniform(0, 2 * np.pi)
    along = X * np.cos(angle) + Y * np.sin(angle)
    across = Y * np.cos(angle) - X * np.sin(angle)
    return _soft(along + rng.uniform(-0.6, 0.3) * across**2 - 0.95 + 1.4 * strength, rng)


def _soft(depth: NDArray[np.float64], rng: Generator) -> NDArray[np.float64]:
    return np.asarray(1 / (1 + np.exp(-depth / rng.uniform(0.05, 0.22))))


def _enlarged(cover: NDArray[np.floating], rgb: Pixels) -> NDArray[np.float32]:
    return np.asarray(cv2.resize(cover.astype(np.float32), rgb.shape[1::-1], interpolation=cv2.INTER_CUBIC)).clip(0, 1)
