"""Makes samples for the lesion segmenter and the landmark finder."""

import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from okulo.common.errors import OperatorError
from okulo_training import degrade
from okulo_training.augment import Pose, degrade_mildly, reframe
from okulo_training.cache import SquareCache
from okulo_training.examples import Example
from okulo_training.lesions import is_fully_outlined, read_outlines
from okulo_training.preparation import local_mean
from okulo_training.task import Sample
from okulo_vision.decode import decode, read_file
from okulo_vision.enhance import enhance
from okulo_vision.field import Field, find_field, resize
from okulo_vision.outputs import LESIONS
from okulo_vision.photo import Pixels

MOST_HEALTHY = 120
HEALTHY_CHANCE = 0.25
POOR_VERSIONS = 4
POOR_CHANCE = 0.3
# Chance, and greatest strength.
POOR = (
    (degrade.haze, 0.3, 0.7),
    (degrade.darkness, 0.5, 0.6),
    (degrade.noise, 0.3, 0.4),
    (degrade.sharpening, 0.3, 0.7),
)
ON_A_LESION_CHANCE = 0.7
# The standard deviation of a landmark's Gaussian target, as a share of the image's side.
SPOT_WIDTH = 0.025


def _open(path: Path) -> tuple[Pixels, Field]:
    rgb = decode(read_file(path)).rgb
    return rgb, find_field(rgb)


class LesionTask:
    """Draws crops of outlined eyes, most of them on a lesion, and of healthy eyes, which teach it to mark nothing."""

    def __init__(self, examples: Sequence[Example], served_size: int) -> None:
        self.outlined: list[tuple[list[Pixels], Pixels]] = []
        self.healthy: list[list[Pixels]] = []
        rng = np.random.default_rng(0)
        for example in examples:
            outlined = is_fully_outlined(example)
            if outlined or (example.number("grade") == 0 and len(self.healthy) < MOST_HEALTHY):
                rgb, field = _open(example.path)
                versions = [rgb, *(_as_a_cheap_camera(rgb, rng) for _ in range(POOR_VERSIONS))]
                prepared = [local_mean(enhance(*field.square(each, served_size), ())) for each in versions]
                if outlined:
                    self.outlined.append((prepared, read_outlines(example.path, field, served_size)))
                else:
                    self.healthy.append(prepared)
        if not self.outlined:
            raise OperatorError("No training image has lesion outlines in a masks folder.")
        places_by_kind = [self._places_of(kind) for kind in range(len(LESIONS))]
        self.places = [places for places in places_by_kind if places]

    def _places_of(self, kind: int) -> list[tuple[int, np.ndarray]]:
        """Lists each outlined image that has this kind of lesion, by its index, with the lesions' centroids."""
        places: list[tuple[int, np.ndarray]] = []
        for index, (_, outlines) in enumerate(self.outlined):
            *_, centroids = cv2.connectedComponentsWithStats(outlines[..., kind].copy())
            # The first is the background's.
            if len(centroids) > 1:
                places.append((index, centroids[1:]))
        return places

    def draw(self, size: int, rng: Generator) -> Sample:
        versions, outlines = self.outlined[rng.integers(len(self.outlined))]
        centre = rng.uniform(0.1, 0.9, 2) * len(outlines)
        if self.healthy and rng.random() < HEALTHY_CHANCE:
            versions = self.healthy[rng.integers(len(self.healthy))]
            outlines = np.zeros((8, 8, 4), np.uint8)
        elif rng.random() < ON_A_LESION_CHANCE:
            of_one_kind = self.places[rng.integers(len(self.places))]
            index, middles = of_one_kind[rng.integers(len(of_one_kind))]
            versions, outlines = self.outlined[index]
            centre = middles[rng.integers(len(middles))] + rng.uniform(-0.4, 0.4, 2) * size
        image = versions[rng.integers(1, len(versions)) if rng.random() < POOR_CHANCE else 0]
        linear = Pose.random(rng, 180, (0.8, 1.25), mirror=rng.random() < 0.5).linear
        matrix = np.column_stack([linear, size / 2 - linear @ centre])
        crop = np.asarray(cv2.warpAffine(image, matrix, (size, size), borderValue=(128, 128, 128)), np.uint8)
        return Sample(_vary(crop, rng), {}, np.asarray(cv2.warpAffine(outlines, matrix, (size, size))))


def _as_a_cheap_camera(rgb: Pixels, rng: Generator) -> Pixels:
    """Makes a photograph small, dim, noisy and compressed.

    Preparation amplifies noise and JPEG blocks until they look like lesions, so this must come before it.
    """
    scale = min(1, rng.uniform(400, 1800) / rgb.shape[1])
    rgb = resize(rgb, round(rgb.shape[1] * scale), round(rgb.shape[0] * scale))
    rgb = degrade.colour_cast(rgb, rng.uniform(0, 0.7), rng)
    for degradation, chance, most in POOR:
        if rng.random() < chance:
            rgb = degradation(rgb, rng.uniform(0, most), rng)
    return degrade.jpeg(rgb, rng.uniform(0.1, 0.9), rng)


def _vary(crop: Pixels, rng: Generator) -> Pixels:
    """Changes a crop as other cameras would. Healthy eyes come in smaller files, so softness must say nothing."""
    size = len(crop)
    gain = np.exp(rng.uniform(-0.3, 0.3) + rng.uniform(-0.2, 0.2, 3))
    crop = np.asarray(cv2.transform(crop, np.column_stack([np.diag(gain), 128 * (1 - gain)])))
    if rng.random() < 0.1:
        crop = degrade.noise(crop, rng.uniform(0, 0.7), rng)
    if rng.random() < 0.15:
        small = round(size * rng.uniform(0.4, 0.9))
        crop = resize(degrade.jpeg(resize(crop, small, small), rng.uniform(0, 0.5), rng), size, size)
    return crop


class LandmarkTask:
    """Draws whole eyes, each with a target map that has a Gaussian spot on the disc and on the fovea."""

    def __init__(self, examples: Sequence[Example], cache: SquareCache) -> None:
        self.cache = cache
        self.marked = [(each.path, cache.landmarks(each)) for each in examples if not np.isnan(each.landmarks).any()]
        if not self.marked:
            raise OperatorError("No training image has the columns disc_x, disc_y, fovea_x and fovea_y.")

    def draw(self, size: int, rng: Generator) -> Sample:
        path, points = self.marked[rng.integers(len(self.marked))]
        pose = Pose.random(rng, 25 if rng.random() < 0.7 else 180, (0.9, 1.35), mirror=rng.random() < 0.5)
        # Far enough to put the disc in the middle, or out of view.
        pose = Pose(pose.linear * (1, math.exp(rng.uniform(-0.2, 0.05))), rng.normal(0, (0.12, 0.04)))
        rgb, mask = reframe(pose.apply(self.cache.load(path), size), rng)
        moved = pose.move(points) * size - 0.5
        y, x = np.ogrid[:size, :size]
        spots = [np.exp(-((x - at_x) ** 2 + (y - at_y) ** 2) / (2 * (SPOT_WIDTH * size) ** 2)) for at_x, at_y in moved]
        maps = (np.dstack(spots) * mask[..., None]).astype(np.uint8)
        return Sample(local_mean(enhance(degrade_mildly(rgb, mask, rng), mask, ())), {}, maps)
