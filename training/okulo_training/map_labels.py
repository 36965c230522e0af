"""Labels photographs with what the shipped maps find in them, for `okulo train --labels`.

Few data sets say where the fovea is, or how near exudate comes to it. Run as `python -m okulo_training.map_labels`.
"""

import csv
import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from okulo.clinical.stages import REFERABLE
from okulo_training.examples import Example, read_examples
from okulo_training.targets import NO_EXUDATE
from okulo_vision.bundle import Bundle
from okulo_vision.decode import decode, read_file
from okulo_vision.field import find_field
from okulo_vision.lesion_map import find_landmarks, map_lesions

COLUMNS = ("source", "file", "disc_x", "disc_y", "fovea_x", "fovea_y", "exudate_to_fovea")
# The lesion map misses exudates in a field that is narrower than this many pixels.
NARROWEST_FIELD = 300


def may_have_exudates(example: Example) -> bool:
    return example.number("grade") >= REFERABLE or example.number("exudates") == 1


def label(example: Example, finder: Bundle) -> dict[str, object]:
    """Returns one image's row. A landmark that isn't found, or a distance that can't be measured, is left out."""
    rgb = decode(read_file(example.path)).rgb
    field = find_field(rgb)
    row: dict[str, object] = {"source": example.source, "file": example.path.name}
    for name, point in find_landmarks(finder, rgb, field).items():
        row[f"{name}_x"], row[f"{name}_y"] = np.round(point / rgb.shape[1::-1], 3)
    if may_have_exudates(example) and "dme_risk" not in example.labels and field.width_in(rgb) >= NARROWEST_FIELD:
        lesions = map_lesions(rgb)
        is_clear = not lesions.masks["hard_exudate"].any()
        row["exudate_to_fovea"] = NO_EXUDATE if is_clear else lesions.summary()["exudate_to_fovea"]
    return row


def write_labels(examples: Iterable[Example]) -> None:
    """Prints a CSV. The test split gets no rows, so that only readers' labels are ever reported on."""
    finder = Bundle.named("landmarks", "landmarks")
    writer = csv.DictWriter(sys.stdout, COLUMNS)
    writer.writeheader()
    writer.writerows(label(each, finder) for each in examples if each.split != "test")


if __name__ == "__main__":
    write_labels(example for path in sys.argv[1:] for example in read_examples(Path(path)))
