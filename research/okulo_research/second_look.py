"""Tries two ways for the server to look again at a photograph: closer, and without its camera's dust.

Usage: python -m okulo_research.second_look DATA...

Each data set should be of one camera. It prints the AUC for any retinopathy on the `val` images.
"""

import sys
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import numpy as np
from scipy.special import logit

from okulo.reporting.metrics import Floats, auc
from okulo_research.dust import common_shadow, with_dust, without_shadow
from okulo_training.examples import read_examples
from okulo_training.people import Truth
from okulo_vision.bundle import Bundle
from okulo_vision.decode import decode, read_file
from okulo_vision.enhance import enhance
from okulo_vision.field import find_field
from okulo_vision.manifest import DEFAULT_MODEL
from okulo_vision.photo import Pixels

CLOSER = 1.5
DOUBTFUL = logit([0.05, 0.9])

# A field's RGB and its mask.
type Square = tuple[Pixels, Pixels]


def logits(model: Bundle, squares: Sequence[Square]) -> Floats:
    chances = [model.predict_prepared(enhance(*square, ())).probabilities["any"] for square in squares]
    return np.asarray(logit(np.clip(chances, 1e-4, 1 - 1e-4)))


def tiles(large: Square, size: int) -> list[Square]:
    ends = (slice(size), slice(-size, None))
    return [(large[0][place].copy(), large[1][place].copy()) for place in product(ends, ends)]


def cleaned(squares: Sequence[Square]) -> list[Square]:
    shadow = common_shadow([rgb for rgb, _mask in squares])
    return [(without_shadow(rgb, shadow), mask) for rgb, mask in squares]


def try_on(model: Bundle, photographs: Sequence[Pixels]) -> dict[str, Floats]:
    """Gives each photograph's logit, for each way of looking at it."""
    size = model.manifest.size
    fields = [find_field(rgb) for rgb in photographs]
    squares = [field.square(rgb, size) for field, rgb in zip(fields, photographs, strict=True)]
    plain = logits(model, squares)
    closer = plain.copy()
    for at in np.flatnonzero((plain > DOUBTFUL[0]) & (plain < DOUBTFUL[1])).tolist():
        large = fields[at].square(photographs[at], round(CLOSER * size))
        closer[at] = (plain[at] + logits(model, tiles(large, size)).mean()) / 2
    dusty = [(with_dust(rgb, (0, 0, size, size)), mask) for rgb, mask in squares]
    return {
        "as served": plain,
        "closer": closer,
        "dust removed": logits(model, cleaned(squares)),
        "imitated dust": logits(model, dusty),
        "imitated dust removed": logits(model, cleaned(dusty)),
    }


def main(folders: Sequence[Path]) -> None:
    model = Bundle.named(DEFAULT_MODEL, "grader")
    for folder in folders:
        examples = [each for each in read_examples(folder) if each.split == "val"]
        known = [each for each in examples if Truth.of([each]).any_retinopathy is not None]
        diseased = np.array([Truth.of([each]).any_retinopathy for each in known], bool)
        scores = try_on(model, [decode(read_file(each.path)).rgb for each in known])
        print(folder.name, len(known), {name: round(auc(diseased, each) or 0, 3) for name, each in scores.items()})


if __name__ == "__main__":
    main(list(map(Path, sys.argv[1:])))
