"""Compares the paper's watershed and filter bank with the shipped networks, on the test splits.

Usage: python -m benchmarks.segmentation OUTLINED_SET SET_WITH_LANDMARKS
"""

import sys
import time
from functools import partial
from pathlib import Path
from statistics import median

import cv2
import numpy as np

from okulo_training import map_figures
from okulo_training.examples import read_examples
from okulo_training.roles.maps import outlined_validation
from okulo_training.splits import Splits
from okulo_vision.bundle import Bundle
from okulo_vision.classical.segmentation import enhanced_green, find_disc, lesion_responses
from okulo_vision.decode import decode, read_file
from okulo_vision.field import Field, find_field
from okulo_vision.lesion_map import Point, find_landmarks, lesion_chances
from okulo_vision.photo import Pixels

SIZE = 1024


def classical_lesions(rgb: Pixels, field: Field) -> dict[str, Pixels]:
    square, mask = field.square(rgb, SIZE)
    green = enhanced_green(square, mask)
    return {
        kind: field.uncrop(each, rgb) for kind, each in lesion_responses(green, mask, find_disc(green, mask)).items()
    }


def classical_disc(rgb: Pixels, field: Field) -> dict[str, Point]:
    square, mask = field.square(rgb, SIZE)
    disc = field.uncrop(find_disc(enhanced_green(square, mask), mask).astype(np.uint8), rgb)
    return {"disc": np.argwhere(disc).mean(axis=0)[::-1]}


def main(outlined: Splits, marked: Splits) -> None:
    cv2.setNumThreads(1)
    segmenter = Bundle.named("lesions", "lesions")
    finder = Bundle.named("landmarks", "landmarks")
    healthy = [each for each in marked.test if each.number("grade") == 0]
    classical_thresholds = map_figures.best_thresholds(classical_lesions, outlined_validation(outlined))
    methods: dict[str, tuple[map_figures.Segment, map_figures.Locate, dict[str, float]]] = {
        "Watershed and filter bank": (classical_lesions, classical_disc, classical_thresholds),
        "Shipped networks": (
            partial(lesion_chances, segmenter),
            partial(find_landmarks, finder),
            segmenter.manifest.thresholds,
        ),
    }
    for name, (segment, locate, thresholds) in methods.items():
        seconds = []
        for rgb in (decode(read_file(example.path)).rgb for example in outlined.test[:5]):
            start = time.thread_time()
            segment(rgb, field := find_field(rgb))
            locate(rgb, field)
            seconds.append(time.thread_time() - start)
        print(name, f"{median(seconds):.2f} s an image", sep="\n")
        print(map_figures.lesion_figures(segment, thresholds, outlined.test, healthy))
        print(map_figures.landmark_figures(locate, marked.test), flush=True)


if __name__ == "__main__":
    main(*(Splits.of(read_examples(Path(folder))) for folder in sys.argv[1:3]))
