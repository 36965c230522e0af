"""Trains the lesion segmenter and the landmark finder."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from okulo.common.errors import OperatorError
from okulo_training import map_figures
from okulo_training.cache import at_size
from okulo_training.examples import Example
from okulo_training.export import export
from okulo_training.lesions import is_fully_outlined
from okulo_training.map_tasks import LandmarkTask, LesionTask
from okulo_training.recipes import Recipe
from okulo_training.roles import Finished
from okulo_training.segmenter import Segmenter
from okulo_training.splits import SHARES, Splits
from okulo_training.task import Task
from okulo_training.trainer import Trainer
from okulo_vision.bundle import Bundle
from okulo_vision.enhance import enhance
from okulo_vision.lesion_map import find_landmarks, lesion_chances
from okulo_vision.manifest import Manifest

FAINTEST_LANDMARK = 0.15


def outlined_validation(data: Splits) -> list[Example]:
    """Returns the outlined images to validate on. Such sets often have no `val`, so some of `train` is held back."""
    validation = [each for each in data.val if is_fully_outlined(each)]
    training = [each for each in data.train if is_fully_outlined(each)]
    if not validation and not training:
        raise OperatorError("No training image has lesion outlines in a masks folder.")
    return validation or training[::SHARES]


def train_lesions(trainer: Trainer, recipe: Recipe, data: Splits) -> Finished:
    held_back = outlined_validation(data)
    training = [each for each in data.train if each not in held_back]
    manifest, weights = _fit(trainer, recipe, LesionTask(training, recipe.size), training)
    segment = partial(lesion_chances, Bundle(manifest, weights))
    thresholds = {kind: round(value, 3) for kind, value in map_figures.best_thresholds(segment, held_back).items()}
    outlined = [each for each in data.test if is_fully_outlined(each)]
    healthy = [each for each in data.test if each.number("grade") == 0]
    results = [map_figures.lesion_figures(segment, thresholds, outlined, healthy)] if outlined else []
    return replace(manifest, thresholds=thresholds), weights, [each | {"name": outlined[0].source} for each in results]


def train_landmarks(trainer: Trainer, recipe: Recipe, data: Splits) -> Finished:
    manifest, weights = _fit(trainer, recipe, LandmarkTask(data.train, trainer.cache), data.train)
    manifest = replace(manifest, thresholds=dict.fromkeys(recipe.outputs, FAINTEST_LANDMARK))
    marked = [each for each in data.test if not np.isnan(each.landmarks).any()]
    locate = partial(find_landmarks, Bundle(manifest, weights))
    results = [map_figures.landmark_figures(locate, marked) | {"name": marked[0].source}] if marked else []
    return manifest, weights, results


def _fit(trainer: Trainer, recipe: Recipe, task: Task, training: Sequence[Example]) -> tuple[Manifest, bytes]:
    torch.manual_seed(0)
    fresh = not trainer.path_for(recipe, training).exists()
    network = trainer.fit(Segmenter(recipe, pretrained=fresh), recipe, task, training)
    images = [enhance(*at_size(trainer.cache.load(each.path), recipe.size), ()) for each in training[:2]]
    return export(network, recipe, {}, images)
