"""One training run, from split data to a checked bundle and its card."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from okulo.common.errors import OperatorError
from okulo.reporting.metrics import Figures
from okulo_training.card import write_card
from okulo_training.examples import Example
from okulo_training.recipes import Recipe
from okulo_training.roles import fundus, hybrid, maps, scans
from okulo_training.splits import Splits
from okulo_training.trainer import Trainer

BY_ROLE = {
    "grader": fundus.train,
    "gate": fundus.train,
    "oct": scans.train,
    "lesions": maps.train_lesions,
    "landmarks": maps.train_landmarks,
}


def train(trainer: Trainer, recipe: Recipe, examples: Sequence[Example], folder: Path, notes: str) -> list[Figures]:
    data = Splits.of(examples)
    if not data.train or not (data.val or recipe.role == "lesions"):
        raise OperatorError("Training needs images in both the train and val splits.")
    manifest, weights, results = (hybrid.train if recipe.is_hybrid else BY_ROLE[recipe.role])(trainer, recipe, data)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.onnx").write_bytes(weights)
    (folder / "manifest.json").write_text(json.dumps(asdict(manifest), indent=2) + "\n")
    (folder / "card.md").write_text(write_card(manifest, recipe, examples, results, notes), "utf-8")
    return results
