"""Builds the triplet half-band filter bank as a wavelet for PyWavelets. Filters are zero-phase, and of odd length."""

from functools import cache

import numpy as np
import pywt
from numpy.typing import NDArray

Filter = NDArray[np.float64]
# The maximally flat half-band filter of seven taps.
HALF_BAND = np.array([-1, 0, 9, 16, 9, 0, -1]) / 32
# With this shape, analysis and synthesis have the same gain at the band's edge.
SHAPE = np.sqrt(2) - 1


def _centred(taps: Filter, length: int) -> Filter:
    return np.pad(taps, (length - len(taps)) // 2)


def _plus(first: Filter | float, second: Filter) -> Filter:
    first = np.atleast_1d(first)
    length = max(len(first), len(second))
    return _centred(first, length) + _centred(second, length)


def low_passes(half_band: Filter, q: float) -> tuple[Filter, Filter]:
    """Returns the analysis and synthesis low-pass filters, H0 and G0, with one kernel standing for all three."""
    kernel = _plus(-1, 2 * half_band)
    analysis = _plus((1 + q) / 2, np.convolve(kernel, _plus(1, -q * kernel)) / 2)
    mirrored = _plus((1 + q) / 2, -np.convolve(kernel, _plus(1, q * kernel)) / 2)
    return analysis, _plus(_plus(1, q * kernel) / (1 + q), (1 - q) / (1 + q) * np.convolve(kernel, mirrored))


def as_wavelet(analysis: Filter, synthesis: Filter) -> pywt.Wavelet:
    """Makes a wavelet of two low-passes. Each high-pass is the other low-pass with z negated, and delayed by one."""
    low = np.append(0, np.sqrt(2) * _centred(analysis, len(synthesis)))
    inverse = np.append(np.sqrt(2) * synthesis, 0)
    signs = (-1) ** np.arange(len(low))
    return pywt.Wavelet("triplet half-band", filter_bank=(low, -signs * inverse, inverse, signs * low))


@cache
def triplet_wavelet() -> pywt.Wavelet:
    return as_wavelet(*low_passes(HALF_BAND, SHAPE))


def detail(image: NDArray[np.float32], finest: int, coarsest: int) -> NDArray[np.float32]:
    """Rebuilds an image from only its detail bands between two levels. Level 1 is the finest."""
    bands = []
    low = image
    for _ in range(coarsest):
        shape = low.shape
        (low, highs) = pywt.dwt2(low, triplet_wavelet())
        bands.append((shape, highs))
    low = np.zeros_like(low)
    for level, ((height, width), highs) in reversed(list(enumerate(bands, 1))):
        low = pywt.idwt2((low, highs if level >= finest else (None, None, None)), triplet_wavelet())[:height, :width]
    return np.asarray(low, dtype=np.float32)
