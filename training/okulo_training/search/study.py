"""Runs the search itself, which is the same for every kind of network."""

from collections.abc import Callable
from dataclasses import dataclass

import optuna

from okulo.common.errors import OperatorError
from okulo_training.recipes import Recipe, with_settings
from okulo_training.search.classifiers import classifier_scorer
from okulo_training.search.maps import map_scorer
from okulo_training.splits import Splits
from okulo_training.trainer import Trainer

WIDTHS_TRIED = 8
GREATEST_DROPOUT = 0.6
# Trials that are drawn at random, before the Gaussian process has enough to go on.
STARTUP_TRIALS = 6


@dataclass(frozen=True)
class Space:
    """Bounds the search for one kind of network.

    `scorer` prepares the features, and returns a function that gives a recipe's validation loss.
    """

    scorer: Callable[[Trainer, Recipe, Splits], Callable[[Recipe], float]]
    learning_rates: tuple[float, float]
    width_step: int


# The rate found for a head is then used for the whole network, which a higher one would wreck.
CLASSIFIER = Space(classifier_scorer, learning_rates=(1e-4, 1e-3), width_step=128)
MAPS = Space(map_scorer, learning_rates=(3e-4, 3e-3), width_step=24)


def search(trainer: Trainer, recipe: Recipe, data: Splits, trials: int, space: Space | None = None) -> optuna.Study:
    """Runs trials until the study, which is kept in the work folder, has that many finished.

    An experiment that can't be searched like others of its role gives its own `space`.
    """
    if not data.train or not (data.val or recipe.role == "lesions"):
        raise OperatorError("A search needs images in both the train and val splits.")
    if space is None:
        space = MAPS if recipe.makes_maps else CLASSIFIER
    score = space.scorer(trainer, recipe, data)
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    storage = f"sqlite:///{trainer.path_for(recipe, data.train + data.val, '.study')}"
    study = optuna.create_study(storage=storage, study_name=recipe.name, load_if_exists=True)
    study.sampler = optuna.samplers.GPSampler(seed=len(study.trials), n_startup_trials=STARTUP_TRIALS)

    def objective(trial: optuna.Trial) -> float:
        step = space.width_step
        return score(
            with_settings(
                recipe,
                learning_rate=trial.suggest_float("learning_rate", *space.learning_rates, log=True),
                head_width=trial.suggest_int("head_width", step, WIDTHS_TRIED * step, step=step),
                dropout=trial.suggest_float("dropout", 0, GREATEST_DROPOUT),
            )
        )

    finished = len(study.get_trials(states=[optuna.trial.TrialState.COMPLETE]))
    for _ in trainer.progress.track(range(finished, trials), description="Searching"):
        study.optimize(objective, n_trials=1)
    return study
