"""Imitates the dust on a camera's sensor, and removes what all of one camera's photographs have in common."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from okulo_vision.photo import Pixels

# Each is a centre and a radius, as fractions of the field's width.
SPECKS = ((0.38, 0.33, 0.008), (0.62, 0.58, 0.011), (0.45, 0.7, 0.006), (0.7, 0.4, 0.007), (0.3, 0.55, 0.009))
# The median filter that stands for the background is wider than any speck.
BACKGROUND_WIDTH = 31
# A shadow fainter than this is noise.
FAINTEST_SHADOW = 0.98


def with_dust(rgb: Pixels, box: Sequence[float]) -> Pixels:
    """Puts the same five dark specks on any photograph, given the box around its field."""
    left, top, right, bottom = box
    shade = np.ones(rgb.shape[:2], np.float32)
    for x, y, radius in SPECKS:
        centre = (round(left + x * (right - left)), round(top + y * (bottom - top)))
        cv2.circle(shade, centre, round(radius * (right - left)), (0.7,), -1)
    return np.asarray(rgb * cv2.GaussianBlur(shade, (0, 0), (right - left) / 400)[..., None], np.uint8)


def common_shadow(squares: Sequence[Pixels]) -> NDArray[np.float32]:
    """Gives the share of light that reaches each pixel in most of a camera's photographs."""
    greens = [square[..., 1].copy() for square in squares]
    shares = [(green + np.float32(1)) / (cv2.medianBlur(green, BACKGROUND_WIDTH) + np.float32(1)) for green in greens]
    shadow = np.median(shares, axis=0)
    return np.where(shadow < FAINTEST_SHADOW, shadow, 1).astype(np.float32)


def without_shadow(square: Pixels, shadow: NDArray[np.float32]) -> Pixels:
    return np.asarray((square / shadow[..., None]).clip(0, 255), np.uint8)
