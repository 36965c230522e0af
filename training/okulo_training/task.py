"""Defines what the training loop needs to know about a job, which is how to draw one sample."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from okulo_training.examples import Example
from okulo_vision.outputs import LESIONS
from okulo_vision.photo import Pixels


@dataclass(frozen=True)
class Sample:
    """Holds one input and its answers.

    Outputs missing from `targets`, or NaN there, are unknown and add nothing to the loss.
    """

    image: Pixels
    targets: Mapping[str, float]
    outlines: Pixels | None = None
    # The kinds of lesion that `outlines` speaks for.
    outlined: tuple[str, ...] = LESIONS


class Task(Protocol):
    """Draws random, augmented samples for training."""

    def draw(self, size: int, rng: Generator) -> Sample: ...


class ClassifierTask(Task, Protocol):
    """Draws samples, and can also give any example unchanged, for calibration."""

    def plain(self, example: Example, size: int) -> Sample:
        """Returns the example as it would be served, with no augmentation."""


def tempered_chances(groups: Sequence[Hashable]) -> NDArray[np.float64]:
    """Returns each example's chance of being drawn.

    Each group is drawn in proportion to the square root of its size, so rare ones come up more.
    """
    sizes = Counter(groups)
    weights = np.array([sizes[group] ** -0.5 for group in groups])
    return np.asarray(weights / weights.sum())
