"""Imitates the faults of handheld photographs at fixed strengths, for measuring what each costs."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from okulo_training import degrade
from okulo_vision.field import keep_inside
from okulo_vision.photo import Pixels

Condition = Callable[[Pixels, Pixels, Generator], Pixels]


def _at(degradation: degrade.Degradation, strength: float) -> Condition:
    return lambda rgb, mask, rng: keep_inside(degradation(rgb, strength, rng), mask)


def _narrow(rgb: Pixels, mask: Pixels, _rng: Generator) -> Pixels:
    return keep_inside(rgb, mask & degrade.circle_mask(len(mask), len(mask) // 3))


CONDITIONS: dict[str, Condition] = {
    "blur": _at(degrade.blur, 0.2),
    "haze": _at(degrade.haze, 0.7),
    "glare": _at(degrade.glare, 0.4),
    "shadow": _at(degrade.shadow, 0.45),
    "dark": _at(degrade.darkness, 0.5),
    "colour-cast": _at(degrade.colour_cast, 1),
    "jpeg": _at(degrade.jpeg, 0.95),
    "narrow": _narrow,
    "turned": lambda rgb, _mask, _rng: np.ascontiguousarray(rgb[::-1, ::-1]),
}
