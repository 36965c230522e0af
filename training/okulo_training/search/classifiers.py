"""Scores a classifier's settings by training its head on the pooled features of the ImageNet backbone."""

import math
from collections.abc import Callable, Sequence
from statistics import mean

import numpy as np
import torch
from torch import Tensor

from okulo_training import losses
from okulo_training.examples import Example
from okulo_training.heads import build_head
from okulo_training.loop import DEVICE, autocast, build_optimiser
from okulo_training.network import Network
from okulo_training.recipes import Recipe, with_settings
from okulo_training.scan_task import classes_of
from okulo_training.splits import Splits
from okulo_training.trainer import Trainer

STEPS = 300
BATCH = 16
Features = tuple[Tensor, Tensor]


def classifier_scorer(trainer: Trainer, recipe: Recipe, data: Splits) -> Callable[[Recipe], float]:
    """Returns a function that gives a recipe's validation loss.

    An ensemble's networks share one setting, and their mean loss is its score.
    """

    def networks(of: Recipe) -> Sequence[Recipe]:
        whole = with_settings(of, outputs=classes_of(data.train)) if of.role == "oct" else of
        return whole.members or [whole]

    features = {each.name: _features(trainer, each, data) for each in networks(recipe)}
    return lambda tried: mean(_validation_loss(each, *features[each.name]) for each in networks(tried))


def _features(trainer: Trainer, recipe: Recipe, data: Splits) -> list[Features]:
    path = trainer.path_for(recipe, data.train + data.val, ".features")
    if not path.exists():
        network = Network(recipe, pretrained=True).to(DEVICE).eval()
        task = trainer.task_for(recipe, data.train)

        @torch.no_grad()
        def describe(examples: Sequence[Example]) -> Features:
            rows = []
            targets = []
            for start in trainer.progress.track(range(0, len(examples), BATCH), description="Computing features"):
                samples = [task.plain(example, recipe.size) for example in examples[start : start + BATCH]]
                pixels = torch.from_numpy(np.stack([sample.image for sample in samples])).to(DEVICE)
                with autocast():
                    rows.append(network.features(network.preparation(pixels)).mean((2, 3), keepdim=True).cpu())
                targets += [[sample.targets.get(name, math.nan) for name in recipe.outputs] for sample in samples]
            return torch.cat(rows), torch.tensor(targets)

        partial = path.with_suffix(".partial")
        torch.save([describe(data.train), describe(data.val)], partial)
        partial.replace(path)
    return list(torch.load(path))


def _validation_loss(recipe: Recipe, training: Features, validation: Features) -> float:
    torch.manual_seed(0)
    features, targets = training
    head = build_head(recipe, features.shape[1])
    optimiser = build_optimiser(recipe, head)
    for chosen in torch.randint(len(features), (STEPS, recipe.batch)):
        losses.for_outputs(recipe, head(features[chosen])[0], targets[chosen]).backward()
        optimiser.step()
        optimiser.zero_grad()
    with torch.no_grad():
        return float(losses.for_outputs(recipe, head.eval()(validation[0])[0], validation[1]))
