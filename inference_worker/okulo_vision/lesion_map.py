"""Finds where the lesions, the disc and the fovea are in a photograph, and takes the measures that follow."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from okulo_vision.bundle import Bundle
from okulo_vision.field import Field, find_field
from okulo_vision.heap import returning_freed_memory
from okulo_vision.outputs import LANDMARKS, LESIONS
from okulo_vision.photo import Pixels

# The disc is hard to outline but easy to find, and lies about this many of its diameters from the fovea.
DISC_DIAMETERS_TO_FOVEA = 2.5
QUADRANTS = ("upper_left", "upper_right", "lower_left", "lower_right")
Point = NDArray[np.floating[Any]]


@dataclass(frozen=True)
class LesionMap:
    """Holds lesion masks and landmarks, in the photograph's own pixels. A landmark that is out of view is absent."""

    masks: dict[str, Pixels]
    landmarks: dict[str, Point]

    def summary(self) -> dict[str, Any]:
        """Returns the lesion counts by quadrant, the landmarks, and how near exudate comes to the fovea."""
        size = np.array(self.masks[LESIONS[0]].shape[::-1])
        centre = self.landmarks.get("fovea", size / 2)
        counts = {}
        for kind, mask in self.masks.items():
            found = Counter((_middles(mask) > centre) @ (1, 2))
            counts[kind] = [found[index] for index in range(len(QUADRANTS))]
        landmarks = {name: (point / size).round(4).tolist() for name, point in self.landmarks.items()}
        return {"counts": counts, "landmarks": landmarks, "exudate_to_fovea": self._exudate_to_fovea()}

    def _exudate_to_fovea(self) -> float | None:
        if len(self.landmarks) < len(LANDMARKS) or not self.masks["hard_exudate"].any():
            return None
        return round(distance_to_fovea(self.masks["hard_exudate"], self.landmarks["disc"], self.landmarks["fovea"]), 2)


def distance_to_fovea(mask: Pixels, disc: Point, fovea: Point) -> float:
    """Measures from the fovea to the nearest marked pixel, in disc diameters."""
    diameter = max(float(np.linalg.norm(disc - fovea)), 1) / DISC_DIAMETERS_TO_FOVEA
    return float(np.linalg.norm(cv2.findNonZero(mask).reshape(-1, 2) - fovea, axis=1).min()) / diameter


def _middles(mask: Pixels) -> NDArray[np.float64]:
    """Returns the middle of each patch's outer edge. Tracing edges is many times faster than labelling every pixel."""
    edges, links = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    outer = [edge for index, edge in enumerate(edges) if links[0, index, 3] < 0]
    return np.reshape([edge.mean(axis=(0, 1)) for edge in outer], (-1, 2))


def lesion_chances(segmenter: Bundle, rgb: Pixels, field: Field) -> dict[str, Pixels]:
    """Returns a map of each kind's chance, from 0 to 255, at the photograph's size."""
    maps = [np.asarray(cv2.convertScaleAbs(each, alpha=255)) for each in segmenter.predict(rgb, field).evidence]
    return {kind: field.uncrop(chances, rgb) for kind, chances in zip(segmenter.manifest.outputs, maps, strict=True)}


def find_landmarks(finder: Bundle, rgb: Pixels, field: Field) -> dict[str, Point]:
    left, top, right, bottom = field.box(rgb)
    prediction = finder.predict(rgb, field)
    found = {}
    for name, heat in zip(finder.manifest.outputs, prediction.evidence, strict=True):
        if prediction.probabilities[name] >= finder.manifest.thresholds[name]:
            peak = np.array(cv2.minMaxLoc(cv2.GaussianBlur(heat, (0, 0), 3))[3])
            found[name] = (left, top) + (peak + 0.5) / len(heat) * (right - left, bottom - top)
    return found


@returning_freed_memory()
def map_lesions(rgb: Pixels) -> LesionMap:
    segmenter, finder = _bundles()
    field = find_field(rgb)
    thresholds = segmenter.manifest.thresholds
    chances = lesion_chances(segmenter, rgb, field)
    masks = {kind: (each >= math.ceil(255 * thresholds[kind])).view(np.uint8) for kind, each in chances.items()}
    return LesionMap(masks, find_landmarks(finder, rgb, field))


@cache
def _bundles() -> tuple[Bundle, Bundle]:
    return Bundle.named("lesions", "lesions"), Bundle.named("landmarks", "landmarks")
