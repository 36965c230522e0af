"""Chooses which image measures the hybrid classifier sees."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from okulo.clinical.stages import STAGE_NAMES
from okulo_research.hybrid.optimisers import Position, life_choice

AGENTS = 24
ROUNDS = 40
FEWEST = 12
CORRELATION_WEIGHT = 0.1


def select_features(standardised: NDArray[np.float32], stages: NDArray[np.int_], rng: Generator) -> NDArray[np.int_]:
    """Returns the indices of the features to keep.

    It minimises correlation among them, plus a linear classifier's error on a third of the images.
    """
    held = rng.random(len(stages)) < 1 / 3
    design = np.column_stack([standardised, np.ones(len(stages))])
    gram = design[~held].T @ design[~held]
    moments = design[~held].T @ np.eye(len(STAGE_NAMES))[stages[~held]]
    correlation = np.abs(standardised.T @ standardised) / len(stages)

    def chosen_by(position: Position) -> NDArray[np.int_]:
        return np.sort(np.argsort(-position)[: max(FEWEST, int((position > 0.5).sum()))])

    def cost(position: Position) -> float:
        chosen = chosen_by(position)
        used = np.append(chosen, -1)
        weights = np.linalg.solve(gram[np.ix_(used, used)] + np.eye(len(used)), moments[used])
        error = np.mean((design[held][:, used] @ weights).argmax(1) != stages[held])
        return float(error + CORRELATION_WEIGHT * correlation[np.ix_(chosen, chosen)].mean())

    return chosen_by(life_choice(cost, rng.random((AGENTS, standardised.shape[1])), (0, 1), ROUNDS, rng))
