"""Gaussian-process search over learning rate, head width and dropout, on features that are computed once."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import optuna
import torch
from torch import Tensor

from okulo.errors import OperatorError
from okulo_training import losses
from okulo_training.examples import Example
from okulo_training.heads import build_head
from okulo_training.loop import DEVICE, autocast, build_optimiser
from okulo_training.network import Network
from okulo_training.recipes import Recipe
from okulo_training.scan_task import classes_of
from okulo_training.splits import Splits
from okulo_training.workshop import Workshop

# The rate found for a head is then used for the whole network, which a higher one would wreck.
LEARNING_RATES = (1e-4, 1e-3)
STEPS = 300
BATCH = 16
Features = tuple[Tensor, Tensor]


def search(workshop: Workshop, recipe: Recipe, data: Splits, trials: int) -> optuna.Study:
    """Goes on until the study, which is kept in the work folder, has that many finished trials."""
    if recipe.makes_maps or recipe.members or recipe.is_hybrid:
        raise OperatorError(f"The recipe {recipe.name} has no single head whose width and dropout could be searched.")
    if recipe.role == "oct":
        recipe = replace(recipe, outputs=classes_of(data.train))
    training, validation = _features(workshop, recipe, data)
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    storage = f"sqlite:///{workshop.path_for(recipe, data.train + data.val, '.study')}"
    study = optuna.create_study(storage=storage, study_name=recipe.name, load_if_exists=True)
    study.sampler = optuna.samplers.GPSampler(seed=len(study.trials), n_startup_trials=6)

    def objective(trial: optuna.Trial) -> float:
        tried = replace(
            recipe,
            learning_rate=trial.suggest_float("learning_rate", *LEARNING_RATES, log=True),
            head_width=trial.suggest_int("head_width", 128, 1024, step=128),
            dropout=trial.suggest_float("dropout", 0, 0.6),
        )
        return _validation_loss(tried, training, validation)

    finished = len(study.get_trials(states=[optuna.trial.TrialState.COMPLETE]))
    for _ in workshop.progress.track(range(finished, trials), description="Searching"):
        study.optimize(objective, n_trials=1)
    return study


def _features(workshop: Workshop, recipe: Recipe, data: Splits) -> list[Features]:
    path = workshop.path_for(recipe, data.train + data.val, ".features")
    if not path.exists():
        network, task = Network(recipe, pretrained=True).to(DEVICE).eval(), workshop.task_for(recipe, data.train)

        @torch.no_grad()
        def describe(examples: Sequence[Example]) -> Features:
            rows, targets = [], []
            for start in workshop.progress.track(range(0, len(examples), BATCH), description="Computing features"):
                samples = [task.plain(example, recipe.size) for example in examples[start : start + BATCH]]
                pixels = torch.from_numpy(np.stack([sample.image for sample in samples])).to(DEVICE)
                with autocast():
                    rows.append(network.features(network.preparation(pixels)).mean((2, 3), keepdim=True).cpu())
                targets += [[sample.targets.get(name, math.nan) for name in recipe.outputs] for sample in samples]
            return torch.cat(rows), torch.tensor(targets)

        torch.save([describe(data.train), describe(data.val)], partial := path.with_suffix(".partial"))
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
