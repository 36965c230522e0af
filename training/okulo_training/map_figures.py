"""Measures lesion maps and landmarks against outlines and marked points. Needs no torch."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import cv2
import numpy as np

from okulo.reporting.metrics import Figures
from okulo_training.examples import Example
from okulo_training.lesions import mask_paths
from okulo_vision.decode import decode, read_file
from okulo_vision.field import Field, find_field
from okulo_vision.lesion_map import DISC_DIAMETERS_TO_FOVEA, Point
from okulo_vision.outputs import LANDMARKS, LESIONS
from okulo_vision.photo import Pixels

LOWEST_THRESHOLD = 0.3
HIGHEST_THRESHOLD = 0.8
Segment = Callable[[Pixels, Field], Mapping[str, Pixels]]
Locate = Callable[[Pixels, Field], Mapping[str, Point]]


def _photographs(examples: Iterable[Example]) -> Iterable[tuple[Example, Pixels, Field]]:
    for example in examples:
        rgb = decode(read_file(example.path)).rgb
        yield example, rgb, find_field(rgb)


def precision_and_recall(segment: Segment, outlined: Sequence[Example]) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Gives each kind's curve over all the images' pixels together, at each chance from 255 down to 0."""
    counts = np.zeros((len(LESIONS), 2, 256))
    for example, rgb, field in _photographs(outlined):
        chances = segment(rgb, field)
        for tally, kind, path in zip(counts, LESIONS, mask_paths(example.path), strict=True):
            truth = decode(read_file(path)).rgb.any(axis=2) if path.exists() else np.zeros(rgb.shape[:2], bool)
            tally += [np.bincount(each, minlength=256) for each in (chances[kind].ravel(), chances[kind][truth])]
    marked, right = counts[..., ::-1].cumsum(2).transpose(1, 0, 2)
    precision = right / marked.clip(1)
    recall = right / right[:, -1:].clip(1)
    return {kind: (precision[index], recall[index]) for index, kind in enumerate(LESIONS)}


def best_thresholds(segment: Segment, outlined: Sequence[Example]) -> dict[str, float]:
    """Finds each kind's threshold of greatest F1, within bounds, since a few images can't justify an extreme."""
    curves = precision_and_recall(segment, outlined)
    best = {kind: 1 - np.argmax(p * r / (p + r + 1e-9)) / 255 for kind, (p, r) in curves.items()}
    return {kind: float(np.clip(threshold, LOWEST_THRESHOLD, HIGHEST_THRESHOLD)) for kind, threshold in best.items()}


def lesion_figures(
    segment: Segment, thresholds: Mapping[str, float], outlined: Sequence[Example], healthy: Sequence[Example]
) -> Figures:
    """Measures the area under each precision-recall curve, and the false marks on healthy eyes."""
    curves = precision_and_recall(segment, outlined)
    areas = {kind: float(precision @ np.diff(recall, prepend=0)) for kind, (precision, recall) in curves.items()}
    figures: Figures = {"n": len(outlined), "aupr": areas | {"mean": float(np.mean(list(areas.values())))}}
    marks = [
        sum(
            cv2.connectedComponents((each >= 255 * thresholds[kind]).astype(np.uint8))[0] - 1
            for kind, each in segment(rgb, field).items()
            if kind in LESIONS
        )
        for _, rgb, field in _photographs(healthy)
    ]
    if marks:
        figures["false_marks"] = {
            "healthy_eyes": len(marks),
            "median": float(np.median(marks)),
            "mean": float(np.mean(marks)),
        }
    return figures


def landmark_figures(locate: Locate, marked: Sequence[Example]) -> Figures:
    """Measures how often each landmark is found within half a disc diameter of its mark."""
    hits: dict[str, list[bool]] = {name: [] for name in LANDMARKS}
    for example, rgb, field in _photographs(marked):
        truth = example.landmarks * rgb.shape[1::-1]
        found = locate(rgb, field)
        reach = np.linalg.norm(truth[0] - truth[1]) / DISC_DIAMETERS_TO_FOVEA / 2
        for name, point in zip(LANDMARKS, truth, strict=True):
            hits[name].append(name in found and bool(np.linalg.norm(found[name] - point) <= reach))
    return {"n": len(marked), "within_half_a_disc": {name: float(np.mean(each)) for name, each in hits.items()}}
