"""For each kind of bundle: train it, set it on `val`, export it and measure it on `test`."""

from okulo.reporting.metrics import Figures
from okulo_vision.manifest import Manifest

Finished = tuple[Manifest, bytes, list[Figures]]
