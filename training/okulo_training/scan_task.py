"""Makes samples for an OCT classifier. Its classes are whatever the data set's `label` column holds."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from okulo.common.errors import OperatorError
from okulo_training.examples import Example
from okulo_training.recipes import Recipe
from okulo_training.scanners import as_another_scanner
from okulo_training.task import Sample, tempered_chances
from okulo_vision.decode import decode, read_file
from okulo_vision.photo import Pixels
from okulo_vision.scan import prepare_scan


def classes_of(examples: Sequence[Example]) -> tuple[str, ...]:
    """Returns the classes that the examples name, with `normal` first."""
    classes = {example.labels.get("label", "") for example in examples} - {""}
    if "normal" not in classes or len(classes) < 2 or "familiar" in classes:
        raise OperatorError("Scans need a label column, with the class normal and at least one other.")
    return ("normal", *sorted(classes - {"normal"}))


@lru_cache(maxsize=2048)
def _prepared(path: Path, size: int) -> Pixels:
    return prepare_scan(decode(read_file(path)).rgb, size)


class ScanTask:
    """Draws B-scans as scanners of many makes would show them."""

    def __init__(self, recipe: Recipe, examples: Sequence[Example]) -> None:
        self.recipe = recipe
        self.examples = [each for each in examples if each.labels.get("label")]
        self.chances = tempered_chances([each.labels["label"] for each in self.examples])

    def draw(self, size: int, rng: Generator) -> Sample:
        sample = self.plain(self.examples[rng.choice(len(self.examples), p=self.chances)], self.recipe.size)
        grey = as_another_scanner(sample.image[..., 0].copy(), size, self.recipe.degrees, rng)
        return Sample(np.asarray(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGBA)), sample.targets)

    def plain(self, example: Example, size: int) -> Sample:
        targets = {name: float(name == example.labels["label"]) for name in self.recipe.outputs}
        return Sample(_prepared(example.path, size), targets)
