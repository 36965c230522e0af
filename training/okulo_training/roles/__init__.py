"""Trains each kind of bundle, sets it on `val`, exports it and measures it on `test`."""

from collections.abc import Callable

from okulo.reporting.metrics import Figures
from okulo_training.recipes import Recipe
from okulo_training.splits import Splits
from okulo_training.trainer import Trainer
from okulo_vision.manifest import Manifest

# A bundle's manifest and weights, and its figures on each source's test split.
Finished = tuple[Manifest, bytes, list[Figures]]
Method = Callable[[Trainer, Recipe, Splits], Finished]
