"""Describes an image as one vector: Haralick measures, dual-tree wavelet measures, and the amounts of each lesion."""

import cv2
import mahotas
import numpy as np
import pywt
from numpy.typing import NDArray
from scipy.signal import hilbert
from skimage.feature import graycomatrix, graycoprops

from okulo_vision.classical.filter_bank import triplet_wavelet
from okulo_vision.classical.segmentation import enhanced_green, find_disc, lesion_responses
from okulo_vision.photo import Pixels

GREY_LEVELS = 32
MARKED = 100


def describe(rgb: Pixels, mask: Pixels) -> NDArray[np.float32]:
    green = enhanced_green(rgb, mask)
    disc = find_disc(green, mask)
    levels = np.where((mask > 0) & ~disc, 1 + green // (256 // GREY_LEVELS), 0)
    with np.errstate(all="ignore"):
        haralick = mahotas.features.haralick(levels, ignore_zeros=True).ravel()
    bands = [measure for band in dual_tree_bands(green.astype(np.float32)) for measure in _band_measures(band)]
    marks = [(each > MARKED).astype(np.uint8) for each in lesion_responses(green, mask, disc).values()]
    amounts = np.log1p([(int(each.sum()), cv2.connectedComponents(each)[0] - 1) for each in marks]).ravel()
    return np.asarray(np.nan_to_num(np.concatenate([haralick, bands, amounts])), np.float32)


def dual_tree_bands(image: NDArray[np.float32]) -> list[NDArray[np.float32]]:
    """Returns the magnitudes of ten anisotropic complex sub-bands.

    A second tree's wavelets are the Hilbert transforms of the first's, so it is the first tree run on the image's
    Hilbert transform. With two axes that makes four trees.
    """
    across = hilbert(image, axis=1).imag
    trees = [image, across, hilbert(image, axis=0).imag, hilbert(across, axis=0).imag]
    return [np.sqrt(sum(part**2 for part in parts)) for parts in zip(*map(_anisotropic_bands, trees), strict=True)]


def _anisotropic_bands(image: NDArray[np.float32]) -> list[NDArray[np.float32]]:
    """Returns ten bands. Two levels along each axis make nine, and the coarsest is then split along one axis only."""
    wavelet = triplet_wavelet()
    rows = pywt.wavedec(image, wavelet, "periodization", 2, axis=0)
    coarsest, *rest = (band for row in rows for band in pywt.wavedec(row, wavelet, "periodization", 2, axis=1))
    return [*pywt.dwt(coarsest, wavelet, "periodization", axis=1), *rest]


def _band_measures(band: NDArray[np.float32]) -> tuple[float, float]:
    """Returns a band's energy and homogeneity."""
    levels = (band / max(float(band.max()), 1e-6) * (GREY_LEVELS - 1)).astype(np.uint8)
    pairs = graycomatrix(levels, [1], [0, np.pi / 2], GREY_LEVELS, symmetric=True, normed=True)
    return float(np.log1p(np.mean(band**2))), float(graycoprops(pairs, "homogeneity").mean())
