"""Tell YCbCr from RGB by the pixels themselves, for files whose labels can't be trusted."""

import cv2
import numpy as np

from okulo_vision.bit_depth import sampled
from okulo_vision.photo import Pixels

NEARLY_BLACK = 24
NO_CHROMA = 128
# Black over this share of a picture is its surround.
LEAST_SURROUND = 0.01
# A colour difference this far from grey is a clear tint.
TINT = 8


def judge_by_surround(pixels: Pixels) -> bool | None:
    """Tell whether black is written as YCbCr, or give None if there is too little of it."""
    grid = _grid(pixels)
    # Three zeros are no colour at all in YCbCr, and its black would be teal in RGB.
    black_as_rgb = (grid.max(axis=1) < NEARLY_BLACK).mean()
    black_as_ycbcr = (np.abs(grid - (0, NO_CHROMA, NO_CHROMA)).max(axis=1) < NEARLY_BLACK).mean()
    return bool(black_as_ycbcr > black_as_rgb) if max(black_as_rgb, black_as_ycbcr) > LEAST_SURROUND else None


def judge_by_tint(pixels: Pixels) -> bool | None:
    """Tell whether a retina's red is written as YCbCr. This is weaker evidence, since some cameras give other tints."""
    first, second, third = np.median(_grid(pixels), axis=0)
    # Read the other way, the first would be a blue picture and the second a green one.
    if second < NO_CHROMA - TINT and third > NO_CHROMA + TINT:
        return True
    if first > second > third and third < NO_CHROMA - TINT:
        return False
    return None


def _grid(pixels: Pixels) -> np.ndarray:
    return sampled(pixels)[::4, ::4].reshape(-1, 3).astype(np.int16)


def ycbcr_to_rgb(pixels: Pixels) -> Pixels:
    # OpenCV has Cr before Cb.
    swapped = np.empty_like(pixels)
    cv2.mixChannels([pixels], [swapped], [0, 0, 1, 2, 2, 1])
    return np.asarray(cv2.cvtColor(swapped, cv2.COLOR_YCrCb2RGB, dst=swapped))
