"""Trains the hybrid classifier. It learns from, and is tested on, the narrow field that a 20 D lens would give."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from okulo.common.errors import OperatorError
from okulo_research.hybrid.classifier import Hybrid, Selection
from okulo_research.recipes import HYBRID
from okulo_training.cache import at_size
from okulo_training.conditions import CONDITIONS
from okulo_training.examples import Example
from okulo_training.export import IMAGES_TO_CHECK, export
from okulo_training.recipes import Recipe
from okulo_training.roles import Finished
from okulo_training.roles.fundus import Calibrated, measure, set_on_validation
from okulo_training.splits import Splits
from okulo_training.trainer import Trainer
from okulo_vision.bundle import Bundle
from okulo_vision.classical.features import describe
from okulo_vision.field import find_field


def features_of(
    trainer: Trainer, recipe: Recipe, examples: Sequence[Example]
) -> tuple[NDArray[np.float32], NDArray[np.int_]]:
    """Returns each image's feature vector and its stage. The vectors are kept in the work folder."""
    # Named by the recipe as listed, since no setting changes the features.
    path = trainer.path_for(HYBRID, examples, ".npy")
    if not path.exists():
        rows = []
        for example in trainer.progress.track(examples, description="Computing features"):
            square = trainer.cache.load(example.path)
            narrow = CONDITIONS["narrow"](*at_size(square, len(square)), np.random.default_rng(0))
            rows.append(describe(*find_field(narrow).square(narrow, recipe.size)))
        partial = path.with_suffix(".partial.npy")
        np.save(partial, rows)
        partial.replace(path)
    return np.load(path), np.array([int(example.number("grade")) for example in examples])


def graded(data: Splits) -> tuple[list[Example], list[Example]]:
    """Returns the training and validation examples that have a grade."""
    training = [each for each in data.train if each.labels.get("grade")]
    validation = [each for each in data.val if each.labels.get("grade")]
    if not training or not validation:
        raise OperatorError("No training image has a grade. Name that column grade.")
    return training, validation


def train_hybrid(trainer: Trainer, recipe: Recipe, data: Splits) -> Finished:
    training, validation = graded(data)
    features, stages = features_of(trainer, recipe, training)
    model = Hybrid(recipe, Selection(features, stages))
    model.learn(torch.tensor(features), torch.tensor(stages))
    model.tune(torch.tensor(features), torch.tensor(stages))
    features, stages = features_of(trainer, recipe, validation)
    logits = model(torch.tensor(features))[0].detach().numpy()
    truths = stages[:, None] > np.arange(len(recipe.outputs))
    fits, thresholds = set_on_validation(recipe, logits, truths.astype(float), validation)
    manifest, weights = export(Calibrated(model, recipe, fits), recipe, thresholds, list(features[:IMAGES_TO_CHECK]))
    return manifest, weights, measure(trainer, Bundle(manifest, weights), data.test, "narrow")
