"""Scores the hybrid classifier's settings by training its two networks on features that are selected once."""

from collections.abc import Callable

import torch

from okulo_research.hybrid.classifier import Hybrid, Selection
from okulo_research.hybrid.training import features_of, graded
from okulo_training.recipes import Recipe
from okulo_training.search.study import Space
from okulo_training.splits import Splits
from okulo_training.trainer import Trainer


def hybrid_scorer(trainer: Trainer, recipe: Recipe, data: Splits) -> Callable[[Recipe], float]:
    """Returns a function that gives a recipe's validation loss."""
    training_examples, validation_examples = graded(data)
    training = features_of(trainer, recipe, training_examples)
    features, stages = features_of(trainer, recipe, validation_examples)
    selection = Selection(*training)

    def score(tried: Recipe) -> float:
        model = Hybrid(tried, selection)
        model.learn(*map(torch.tensor, training))
        with torch.no_grad():
            return model.joint_loss(model.hidden(torch.tensor(features)), torch.tensor(stages))

    return score


HYBRID_SPACE = Space(hybrid_scorer, learning_rates=(3e-4, 1e-2), width_step=16)
