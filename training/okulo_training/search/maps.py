"""Scores a segmenter's settings by training its decoder on fixed crops, whose backbone features are computed once."""

from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor

from okulo_training import losses
from okulo_training.examples import Example
from okulo_training.loop import DEVICE, Batches, build_optimiser
from okulo_training.map_tasks import LandmarkTask, LesionTask
from okulo_training.network import standardise
from okulo_training.recipes import Recipe
from okulo_training.roles.maps import outlined_validation
from okulo_training.segmenter import Segmenter
from okulo_training.splits import Splits
from okulo_training.trainer import Trainer

TRAINING_BATCHES = 30
VALIDATION_BATCHES = 10
ROUNDS = 4
BATCH = 8
# What the decoder takes, and the maps that it should give.
Batch = tuple[list[Tensor], Tensor]


def map_scorer(trainer: Trainer, recipe: Recipe, data: Splits) -> Callable[[Recipe], float]:
    """Returns a function that gives a recipe's validation loss."""
    held_back = outlined_validation(data) if recipe.role == "lesions" else data.val
    backbone = Segmenter(recipe, pretrained=True).backbone.to(DEVICE).eval()

    @torch.no_grad()
    def describe(examples: list[Example], count: int) -> list[Batch]:
        task = LesionTask(examples, recipe.size) if recipe.role == "lesions" else LandmarkTask(examples, trainer.cache)
        batches = Batches(replace(recipe, batch=BATCH), task)
        described = []
        for step in trainer.progress.track(range(min(count, len(batches.sizes))), description="Computing features"):
            prepared, _, maps = batches[step]
            image = standardise(prepared.permute(0, 3, 1, 2).float()).to(DEVICE)
            described.append(([image, *backbone(image)], maps.to(DEVICE)))
        return described

    training = describe([each for each in data.train if each not in held_back], TRAINING_BATCHES)
    validation = describe(held_back, VALIDATION_BATCHES)
    return lambda tried: _validation_loss(tried, training, validation)


def _validation_loss(recipe: Recipe, training: list[Batch], validation: list[Batch]) -> float:
    torch.manual_seed(0)
    network = Segmenter(recipe, pretrained=False).to(DEVICE).to(memory_format=torch.channels_last)
    optimiser = build_optimiser(recipe, network)
    for features, maps in training * ROUNDS:
        losses.for_maps(network.decode(*features), maps).backward()
        optimiser.step()
        optimiser.zero_grad()
    network.eval()
    with torch.no_grad():
        return sum(float(losses.for_maps(network.decode(*each), maps)) for each, maps in validation) / len(validation)
