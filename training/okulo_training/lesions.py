"""Lifts real lesions from outlined photographs, and pastes them onto healthy eyes from other cameras.

A pasted eye differs from its healthy self only by a few small lesions, so the network can't tell the two apart by
camera, and learns to look for exactly what early disease looks like.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from okulo_training.examples import Example
from okulo_vision.decode import decode, read_file
from okulo_vision.field import Field, find_field
from okulo_vision.outputs import LESIONS
from okulo_vision.photo import Pixels

LIFT_SIZE = 1024
# Lesions lie this close together within one cluster, as exudates do.
CLUSTER_GAP = {"microaneurysm": 5, "haemorrhage": 5, "hard_exudate": 21, "soft_exudate": 9}
# In the green channel's log ratio; anything fainter would be a label with nothing to see.
FAINTEST = 0.12
Patch = NDArray[np.float32]


def mask_paths(image: Path) -> list[Path]:
    """Returns where an image's outlines would be, in the order of `LESIONS`."""
    return [image.parent.parent / "masks" / f"{image.stem}_{kind}.png" for kind in LESIONS]


def outlined_kinds(example: Example) -> tuple[str, ...]:
    """Returns the kinds of lesion that were drawn on an image. Without an `outlined` column, that is all or none."""
    if listed := example.labels.get("outlined"):
        return tuple(kind for kind in LESIONS if kind in listed.split())
    return LESIONS if any(path.exists() for path in mask_paths(example.path)) else ()


def is_fully_outlined(example: Example) -> bool:
    return outlined_kinds(example) == LESIONS


def read_outlines(image: Path, field: Field, size: int) -> Pixels:
    """Reads an image's outlines, cropped to its field, as one channel a kind. No mask file means no such lesion."""
    return np.dstack(
        [
            field.crop(np.where(decode(read_file(path)).rgb.any(axis=2), 255, 0).astype(np.uint8), size)
            if path.exists()
            else np.zeros((size, size), np.uint8)
            for path in mask_paths(image)
        ]
    )


class LesionLibrary:
    """Holds lesions as log ratios to the retina around them, so that they take on any eye's colour and light."""

    def __init__(self, images: Sequence[Path]) -> None:
        self.patches: dict[str, list[Patch]] = {kind: [] for kind in LESIONS}
        self.outlines: dict[Path, Pixels] = {}
        with ThreadPoolExecutor() as pool:
            for image, (outlines, patches) in zip(images, pool.map(self._read, images), strict=True):
                self.outlines[image] = outlines
                for kind, patch in patches:
                    self.patches[kind].append(patch)

    def _read(self, image: Path) -> tuple[Pixels, list[tuple[str, Patch]]]:
        rgb = decode(read_file(image)).rgb
        field = find_field(rgb)
        outlines = read_outlines(image, field, LIFT_SIZE)
        return outlines, list(self._lift(*field.square(rgb, LIFT_SIZE), outlines))

    def _lift(self, rgb: Pixels, mask: Pixels, outlines: Pixels) -> Iterator[tuple[str, Patch]]:
        grow = np.ones((5, 5), np.uint8)
        healthy = ((cv2.dilate(outlines.max(axis=2), grow) == 0) & (mask > 0)).astype(np.float32)[..., None]
        near, far = (cv2.GaussianBlur(np.dstack([rgb * healthy, healthy]), (0, 0), sigma) for sigma in (4, 16))
        around = near + 0.02 * far + 1e-9
        ratio = np.log((rgb + 4.0) / (around[..., :3] / around[..., 3:] + 4.0)).astype(np.float32)
        for index, kind in enumerate(LESIONS):
            lesion = (outlines[..., index] > 64).astype(np.uint8)
            soft = cv2.GaussianBlur(cv2.dilate(lesion, grow).astype(np.float32), (0, 0), 1.2)
            clusters = cv2.dilate(lesion, np.ones((CLUSTER_GAP[kind] + 4,) * 2, np.uint8))
            _, labels, boxes, _ = cv2.connectedComponentsWithStats(clusters)
            for label, (x, y, width, height, _area) in enumerate(boxes[1:], 1):
                box = np.s_[y : y + height, x : x + width]
                patch = ratio[box] * (soft[box] * (labels[box] == label))[..., None]
                contrast = np.abs(patch[..., 1])
                # A loose outline takes in healthy retina and its vessels, which would look wrong on another eye.
                is_tight = contrast[lesion[box] > 0].mean() > FAINTEST / 2
                if max(width, height) < LIFT_SIZE / 7 and contrast.max() > FAINTEST and is_tight:
                    yield kind, patch.astype(np.float32)

    def paste(self, square: Pixels, kinds: Sequence[str], rng: Generator) -> tuple[Pixels, Pixels]:
        """Returns the changed image, and the outlines of those lesions that show in it."""
        size = square.shape[0]
        square = square.copy()
        outlines = np.zeros((size, size, len(LESIONS)), np.uint8)
        for kind in filter(self.patches.get, kinds):
            patch = self.patches[kind][rng.integers(len(self.patches[kind]))]
            patch = np.ascontiguousarray(np.rot90(patch, int(rng.integers(4))))
            scale = size / LIFT_SIZE * rng.uniform(0.9, 1.5)
            shape = (max(2, round(patch.shape[1] * scale)), max(2, round(patch.shape[0] * scale)))
            patch = np.asarray(cv2.resize(patch, shape, interpolation=cv2.INTER_AREA)) * rng.uniform(1.0, 1.7)
            showing = np.abs(patch[..., 1]) > FAINTEST
            angle = rng.uniform(0, 2 * np.pi)
            radius = 0.38 * size * np.sqrt(rng.random())
            x = int(size / 2 + radius * np.cos(angle) - shape[0] / 2)
            y = int(size / 2 + radius * np.sin(angle) - shape[1] / 2)
            box = np.s_[y : y + shape[1], x : x + shape[0]]
            if showing.any() and square[box][..., 3].all() and square[box][..., 1].mean() > 20:
                square[box][..., :3] = (square[box][..., :3] * np.exp(patch)).round().clip(0, 255)
                outlines[box][..., LESIONS.index(kind)][showing] = 255
        return square, outlines


def choose_kinds(rng: Generator, *, fine_detail: bool) -> list[str]:
    """Chooses the lesions of one mild or moderate eye. Microaneurysms alone need an image fine enough to show them."""
    kinds = ["microaneurysm"] * int(rng.integers(2, 8))
    if fine_detail and rng.random() < 0.25:
        return kinds
    kinds = kinds[: rng.integers(len(kinds) + 1)]
    for kind, chance, most in (("haemorrhage", 0.8, 7), ("hard_exudate", 0.45, 5), ("soft_exudate", 0.12, 2)):
        if rng.random() < chance:
            kinds += [kind] * int(rng.integers(1, most + 1))
    return kinds
