"""What the training loop needs to know about a job: how to draw one sample."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from okulo_training.examples import Example
from okulo_vision.photo import Pixels


@dataclass(frozen=True)
class Sample:
    """Outputs missing from `targets`, or NaN there, are unknown and add nothing to the loss."""

    image: Pixels
    targets: Mapping[str, float]
    outlines: Pixels | None = None


class Task(Protocol):
    def draw(self, size: int, rng: Generator) -> Sample: ...


class ClassifierTask(Task, Protocol):
    def plain(self, example: Example, size: int) -> Sample:
        """The example as it would be served, with no augmentation."""


def tempered_chances(groups: Sequence[Hashable]) -> NDArray[np.float64]:
    """Each group is drawn in proportion to the square root of its size, so rare ones come up more."""
    sizes = Counter(groups)
    weights = np.array([sizes[group] ** -0.5 for group in groups])
    return np.asarray(weights / weights.sum())
