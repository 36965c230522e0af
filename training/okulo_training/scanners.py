"""Imitates how OCT scanners differ: in reach, depth, curvature, tone and speckle."""

import cv2
import numpy as np
from numpy.random import Generator

from okulo_training import degrade
from okulo_vision.photo import Pixels

NERVE_HEAD_CHANCE = 0.25


def as_another_scanner(grey: Pixels, size: int, degrees: float, rng: Generator) -> Pixels:
    """Returns a square B-scan as some other scanner might have shown it, tilted by up to `degrees`."""
    if rng.random() < 0.5:
        # Averaging many frames removes the speckle.
        grey = np.asarray(cv2.GaussianBlur(cv2.medianBlur(grey, 3), (0, 0), rng.uniform(0.3, 1.3), sigmaY=0.5))
    if rng.random() < 0.35:
        grey = _with_bright_choroid(grey, rng)
    grey = _reshaped(grey, size, degrees, rng)
    if rng.random() < NERVE_HEAD_CHANCE:
        grey = _with_nerve_head(grey, rng)
    if rng.random() < 0.25:
        speckle = cv2.GaussianBlur(rng.standard_normal(grey.shape, np.float32), (0, 0), rng.uniform(0.3, 0.9))
        grey = (grey * np.exp(speckle * rng.uniform(0.05, 0.45))).clip(0, 255).astype(np.uint8)
    grey = _toned(grey, rng)
    for degradation, chance, most in (
        (degrade.blur, 0.1, 0.2),
        (degrade.sharpening, 0.3, 0.8),
        (degrade.noise, 0.15, 1),
    ):
        if rng.random() < chance:
            grey = degradation(grey, rng.uniform(0, most), rng)
    return grey


def _reshaped(grey: Pixels, size: int, degrees: float, rng: Generator) -> Pixels:
    """Scales each axis by itself, tilts and bends the retina, and puts it at any height."""
    rows = grey.mean(axis=1) ** 4
    retina = np.average(np.linspace(0, 1, len(grey)), weights=rows + 1e-6)
    y, x = np.mgrid[0 : 1 : size * 1j, -0.5 : 0.5 : size * 1j].astype(np.float32)
    bend = rng.normal(0, 0.3) * (x**2 - 1 / 12) + np.tan(np.radians(rng.uniform(-degrees, degrees))) * x
    source_y = retina + (y - rng.uniform(0.25, 0.65) + bend) * np.exp(rng.uniform(-0.4, 0.3))
    source_x = 0.5 + rng.uniform(-0.06, 0.06) + x * np.exp(rng.uniform(-0.2, 0.45)) * rng.choice([-1, 1])
    # Past its sides the scan is mirrored, as if the scanner reached further.
    source_x = 1 - np.abs(1 - np.abs(source_x))
    side = len(grey) - 1
    maps = [(each * side).astype(np.float32) for each in (source_x, source_y)]
    return np.asarray(cv2.remap(grey, maps[0], maps[1], cv2.INTER_LINEAR, borderValue=(float(np.median(grey)),)))


def _with_bright_choroid(grey: Pixels, rng: Generator) -> Pixels:
    """Brightens what lies under the retina, as enhanced depth imaging and longer wavelengths do."""
    passed = np.cumsum(cv2.blur(grey, (15, 3)).astype(np.float32) ** 3, axis=0)
    below = (passed / (passed[-1] + 1)) ** 12
    return np.asarray((grey * (1 + rng.uniform(0.2, 0.8) * below)).clip(0, 255), np.uint8)


def _with_nerve_head(grey: Pixels, rng: Generator) -> Pixels:
    """Adds the edge of the optic nerve at one side, where the retina rises and its layers end. It is no disease."""
    size = len(grey)
    y, x = np.mgrid[:size, :size].astype(np.float32)
    from_edge = (x if rng.random() < 0.5 else size - x) / (size * rng.uniform(0.05, 0.16))
    retina = np.argmax(cv2.blur(grey, (31, 15)), axis=0)
    above = ((retina - y) / (0.1 * size)).clip(0, 1)
    rise = size * rng.uniform(0.02, 0.1) * np.exp(-((from_edge / 1.6) ** 2))
    risen = cv2.remap(grey, x, (y + rise * above).astype(np.float32), cv2.INTER_LINEAR)
    streaks = cv2.blur(risen, (1, size // 4)) * rng.uniform(0.8, 1.5, size).astype(np.float32)
    cover = np.exp(-(from_edge**6))
    return np.asarray((risen * (1 - cover) + streaks * cover).clip(0, 255), np.uint8)


def _toned(grey: Pixels, rng: Generator) -> Pixels:
    """Changes the black level, the gamma and the gain."""
    cut = rng.uniform(0, 0.12) * (rng.random() < 0.4)
    floor = rng.uniform(0, 70) * (rng.random() < 0.3)
    curve = ((np.linspace(0, 1, 256) - cut) / (1 - cut)).clip(0) ** np.exp(rng.uniform(-0.45, 0.4))
    return np.asarray(cv2.LUT(grey, (floor + curve * (rng.uniform(170, 320) - floor)).clip(0, 255).astype(np.uint8)))
