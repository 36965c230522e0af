"""Carries out one training run, from split data to a checked bundle and its card."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from okulo.common.errors import OperatorError
from okulo.reporting.metrics import Figures
from okulo_training.card import write_card
from okulo_training.examples import Example
from okulo_training.recipes import Recipe
from okulo_training.roles import Method, fundus, maps, scans
from okulo_training.splits import Splits
from okulo_training.trainer import Trainer

BY_ROLE: dict[str, Method] = {
    "grader": fundus.train,
    "gate": fundus.train,
    "oct": scans.train,
    "lesions": maps.train_lesions,
    "landmarks": maps.train_landmarks,
}


def train(
    trainer: Trainer,
    recipe: Recipe,
    examples: Sequence[Example],
    folder: Path,
    notes: str,
    method: Method | None = None,
) -> list[Figures]:
    """Trains a recipe, writes its bundle to the folder, and returns its test figures.

    An experiment that can't be trained like others of its role gives its own `method`.
    """
    data = Splits.of(examples)
    if not data.train or not (data.val or recipe.role == "lesions"):
        raise OperatorError("Training needs images in both the train and val splits.")
    method = method or BY_ROLE[recipe.role]
    manifest, weights, results = method(trainer, recipe, data)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.onnx").write_bytes(weights)
    (folder / "manifest.json").write_text(json.dumps(asdict(manifest), indent=2) + "\n")
    (folder / "card.md").write_text(write_card(manifest, recipe, examples, results, notes), "utf-8")
    return results
