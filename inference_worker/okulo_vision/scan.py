"""Clears away what is not the scan from an OCT B-scan, and prepares it for a network."""

import cv2
import numpy as np

from okulo_vision.field import resize
from okulo_vision.photo import Pixels

SEARCH_WIDTH = 256
WHITE = 245
# Outside the retina a scan holds only dim speckle, so anything this bright or coloured there was printed on it.
LETTERING = 130
COLOURED = 40


def clean_scan(image: Pixels) -> Pixels:
    """Returns the scan in grey, without the white wedges left by alignment, or lettering away from the retina."""
    grey: Pixels = image if image.ndim == 2 else image.max(axis=2)
    brush = np.ones((2 * (grey.shape[1] // 100) + 1,) * 2, np.uint8)
    coloured = np.zeros(grey.shape, bool) if image.ndim == 2 else grey - image.min(axis=2) > COLOURED
    padding = _touching_the_edge(grey >= WHITE)
    grey = np.where(cv2.dilate(padding.astype(np.uint8), np.ones((5, 5), np.uint8)), 0, grey).astype(np.uint8)
    printed = ((grey > LETTERING) | coloured | padding) & ~_retina(grey)
    return np.where(cv2.dilate(printed.astype(np.uint8), brush), 0, grey).astype(np.uint8)


def prepare_scan(image: Pixels, size: int) -> Pixels:
    return np.asarray(cv2.cvtColor(resize(clean_scan(image), size, size), cv2.COLOR_GRAY2RGBA))


def _touching_the_edge(white: np.ndarray) -> np.ndarray:
    """Finds the white wedges, which reach a corner. The retina's brightest layer may reach a side, but not a corner."""
    _, labels = cv2.connectedComponents(white.astype(np.uint8))
    return np.asarray(np.isin(labels, labels[[0, 0, -1, -1], [0, -1, 0, -1]]) & white)


def _retina(grey: Pixels) -> np.ndarray:
    """Finds the band of tissue, with a margin. A median keeps its layers and loses thin strokes."""
    height = max(8, round(SEARCH_WIDTH * grey.shape[0] / grey.shape[1]))
    smooth = cv2.medianBlur(resize(grey, SEARCH_WIDTH, min(height, 4 * SEARCH_WIDTH)), 9)
    _, tissue = cv2.threshold(smooth, 0, 1, cv2.THRESH_OTSU)
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(cv2.dilate(tissue, np.ones((9, 9), np.uint8)))
    areas = boxes[:, cv2.CC_STAT_AREA] * (np.arange(len(boxes)) > 0)
    band = np.isin(labels, np.flatnonzero(areas > 0.3 * areas.max())).astype(np.uint8)
    grown = cv2.dilate(band, np.ones((9, 17), np.uint8))
    return np.asarray(cv2.resize(grown, grey.shape[::-1], interpolation=cv2.INTER_NEAREST) > 0)
