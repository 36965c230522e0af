"""Find lettering that is printed over the retina, where the field's outline can't leave it out.

A line of print is a straight band of many sharp, evenly strong strokes, with calm retina above and below it. Vessels
give too few strokes, and exudates lie in clouds.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from okulo_vision.photo import Pixels

# Faint print shows at the first, and strong print parts from the vessels that it crosses at the last.
CONTRASTS = (16, 26, 42, 68, 110)
# These four are in pixels.
WIDEST_GAP = 19
SHORTEST_LINE = 19
LOWEST_LINE = 3
HIGHEST_LINE = 40
# In a thumbnail, the disc is no higher than that, so a line may be only this share of the longer side.
HIGHEST_SHARE = 0.08
# A line is at least this many times as long as it is high, and each row of it crosses this many edges.
SLIMMEST_LINE = 2
FEWEST_EDGES = 6
# Edges cover at least this share of it. A row of laser scars is emptier.
EMPTIEST_LINE = 0.3
# Its mean step in colour is this many times that of the retina above and below it, and this much more.
BUSIER = 2.5
LEAST_BUSY = 5
# A line counts only if it reaches this far out, where 1 is the ellipse that fits the picture.
PERIPHERY = 0.9


class Box(NamedTuple):
    """Bounds a part of a picture, in pixels. Right and bottom lie just outside it."""

    left: int
    top: int
    right: int
    bottom: int


def find_lettering(rgb: Pixels) -> list[Box]:
    """Returns a box round each line of print near the picture's edge, whether it runs across or down."""
    turned = _lines(np.asarray(cv2.transpose(rgb)))
    return [*_lines(rgb), *(Box(top, left, bottom, right) for left, top, right, bottom in turned)]


def _lines(rgb: Pixels) -> Iterator[Box]:
    steps = _steps(rgb)
    for contrast in CONTRASTS:
        edges = (steps > contrast).view(np.uint8)
        for band in _bands(edges):
            if _is_peripheral(band, *edges.shape[::-1]) and _is_print(band, edges, steps):
                yield _whole_line(band, edges)


def _steps(rgb: Pixels) -> Pixels:
    """Measures how much the colour differs between each pixel's left and right neighbours."""
    red, green, blue = cv2.split(cv2.absdiff(rgb[:, 2:], rgb[:, :-2]))
    return np.pad(np.maximum(np.maximum(red, green), blue), ((0, 0), (1, 1)))


def _bands(edges: Pixels) -> list[Box]:
    joined = cv2.morphologyEx(edges, cv2.MORPH_CLOSE, np.ones((1, WIDEST_GAP), np.uint8))
    solid = cv2.morphologyEx(joined, cv2.MORPH_OPEN, np.ones((LOWEST_LINE, SHORTEST_LINE), np.uint8))
    contours, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return [Box(x, y, x + width, y + height) for x, y, width, height in map(cv2.boundingRect, contours)]


def _is_peripheral(band: Box, width: int, height: int) -> bool:
    across = max(width - 2 * band.left, 2 * band.right - width) / width
    down = max(height - 2 * band.top, 2 * band.bottom - height) / height
    return across**2 + down**2 > PERIPHERY**2


def _is_print(band: Box, edges: Pixels, steps: Pixels) -> bool:
    left, top, right, bottom = band
    height = bottom - top
    if height > min(HIGHEST_LINE, HIGHEST_SHARE * max(edges.shape)) or right - left < SLIMMEST_LINE * height:
        return False
    inside = edges[top:bottom, left:right]
    if inside.mean() < EMPTIEST_LINE or np.count_nonzero(inside[:, 1:] > inside[:, :-1]) < FEWEST_EDGES * height:
        return False
    busyness = steps[:, left:right].mean(axis=1)
    reach = height // 2 + 3
    # The frame may cut off the calm on one side.
    above = 0 if top < LOWEST_LINE else busyness[max(top - reach, 0) : top + 1].min()
    below = 0 if len(edges) - bottom < LOWEST_LINE else busyness[bottom - 1 : bottom + reach].min()
    return bool(busyness[top:bottom].mean() > BUSIER * max(above, below) + LEAST_BUSY)


def _whole_line(band: Box, edges: Pixels) -> Box:
    """Adds the words on either side, and room for capitals, tails and accents."""
    left, top, right, bottom = band
    height = bottom - top
    inked = np.flatnonzero(2 * edges[top:bottom].sum(axis=0) >= height)
    gap = max(3 * height, WIDEST_GAP)
    for x in inked:
        if right <= x <= right + gap:
            right = int(x) + 1
    for x in inked[::-1]:
        if left - gap <= x < left:
            left = int(x)
    margin = height // 2 + 2
    rows, columns = edges.shape
    return Box(max(left - margin, 0), max(top - margin, 0), min(right + margin, columns), min(bottom + margin, rows))
