"""Implements the paper's two population optimisers. Each minimises, and returns the best position that it has seen."""

import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Position = NDArray[np.float64]
Cost = Callable[[Position], float]
# How hard a life-choice agent is drawn towards better ones.
PULL = 2.35
# A uniform draw picks each move: below the first it follows better agents, above the second it joins the leaders.
FOLLOW_BELOW = 0.7
JOIN_LEADERS_ABOVE = 0.875
# The skiers follow the mean of this many best positions. The pull of their own best starts here, and decays.
SKI_LEADERS = 3
FIRST_EAGERNESS = 2.0
DECAY = 0.99


def life_choice(cost: Cost, agents: Position, bounds: tuple[float, float], rounds: int, rng: Generator) -> Position:
    """Runs life-choice-based optimisation from the given agents, keeping each move only if it is better."""
    agents = agents.copy()
    costs = np.array(list(map(cost, agents)))
    (lowest, highest) = bounds
    leaders = math.ceil(math.sqrt(len(agents)))
    for falling in np.linspace(1, 0, rounds):
        order = costs.argsort()
        agents = agents[order]
        costs = costs[order]
        for index, agent in enumerate(agents):
            move = rng.random()
            chance = rng.random((2, len(agent)))
            if move > JOIN_LEADERS_ABOVE:
                weights = rng.random((leaders, len(agent)))
                tried = (weights * agents[:leaders]).sum(0) / weights.sum(0)
            elif move < FOLLOW_BELOW:
                to_best = agents[0] - agent
                to_better = agents[max(index - 1, 0)] - agent
                tried = agent + PULL * (chance[0] * falling * to_best + chance[1] * (1 - falling) * to_better)
            else:
                tried = highest - (agent - lowest) * chance[0]
            tried = tried.clip(lowest, highest)
            tried_cost = cost(tried)
            if tried_cost < costs[index]:
                agents[index] = tried
                costs[index] = tried_cost
    return np.asarray(agents[costs.argmin()])


def social_ski_driver(cost: Cost, agents: Position, rounds: int, rng: Generator) -> Position:
    """Runs social ski-driver optimisation, where each agent swerves between its own best and the leaders'."""
    bests = agents.copy()
    costs = np.array(list(map(cost, agents)))
    eagerness = FIRST_EAGERNESS
    for _ in range(rounds):
        angles = rng.uniform(0, np.pi / 2, agents.shape)
        swerve = np.where(rng.random(agents.shape) < 0.5, np.sin(angles), np.cos(angles))
        leaders = bests[costs.argsort()[:SKI_LEADERS]].mean(0)
        agents = agents + eagerness * swerve * (bests - agents) + swerve * (leaders - agents)
        tried = np.array(list(map(cost, agents)))
        better = tried < costs
        bests[better] = agents[better]
        costs[better] = tried[better]
        eagerness *= DECAY
    return np.asarray(bests[costs.argmin()])
