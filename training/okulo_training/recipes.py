"""Named training recipes."""

from dataclasses import dataclass, fields, replace
from math import ceil
from typing import Literal

from okulo.errors import OperatorError
from okulo_worker.vision.enhance import STEPS
from okulo_worker.vision.outputs import GATE_OUTPUTS, GRADER_OUTPUTS, STAGE_OUTPUTS


@dataclass(frozen=True)
class Phase:
    size: int
    images: int


@dataclass(frozen=True)
class Recipe:
    name: str
    backbone: str
    phases: tuple[Phase, ...]
    role: Literal["grader", "gate"] = "grader"
    outputs: tuple[str, ...] = GRADER_OUTPUTS
    enhancement: tuple[str, ...] = ("local_mean",)
    learning_rate: float = 8e-4
    batch: int = 16
    degrees: float = 180
    head: Literal["mean_and_peak", "sigmoid", "softmax"] = "mean_and_peak"
    optimiser: Literal["adamw", "rmsprop"] = "adamw"
    schedule: Literal["cosine", "constant", "stepped"] = "cosine"
    frozen_share: float = 0
    favour_rare: bool = True
    use_lesions: bool = True
    handheld_augmentation: bool = True
    # The share of images that are shrunk or compressed as a messaging app would.
    rough_share: float = 0
    # Another recipe, which is trained first, and whose weights this one goes on from.
    starts_from: str = ""

    @property
    def choices(self) -> dict[str, object]:
        """All that differs from the defaults, so that a new option leaves old checkpoints their names."""
        return {each.name: value for each in fields(self) if (value := getattr(self, each.name)) != each.default}

    @property
    def size(self) -> int:
        return self.phases[-1].size


_PUBLISHED = Recipe(
    "",
    "",
    (Phase(224, 69_300),),
    learning_rate=1e-3,
    batch=32,
    degrees=15,
    favour_rare=False,
    use_lesions=False,
    handheld_augmentation=False,
)
RECIPES = {
    recipe.name: recipe
    for recipe in (
        Recipe(
            "mobilenet",
            "mobilenetv3_large_100.ra_in1k",
            (Phase(288, 32_000), Phase(384, 35_200), Phase(512, 44_800)),
        ),
        Recipe(
            "mobilenet-rough",
            "mobilenetv3_large_100.ra_in1k",
            (Phase(512, 25_600),),
            learning_rate=3e-4,
            rough_share=0.2,
            starts_from="mobilenet",
        ),
        Recipe(
            "gate",
            "mobilenetv3_small_100.lamb_in1k",
            (Phase(224, 64_000),),
            role="gate",
            outputs=GATE_OUTPUTS,
            enhancement=(),
            learning_rate=1e-3,
            batch=32,
        ),
        Recipe(
            "densenet",
            "densenet121.ra_in1k",
            (Phase(288, 16_000), Phase(384, 19_200)),
            learning_rate=3e-4,
            rough_share=0.1,
        ),
        # Small and quick, for comparing enhancement chains or sources.
        Recipe("trial", "mobilenetv3_small_100.lamb_in1k", (Phase(320, 9_600),), learning_rate=1e-3),
        # Chakour et al., 2025, with the enhancement as its published audit reads it.
        replace(
            _PUBLISHED,
            name="paper-densenet",
            backbone="densenet121.ra_in1k",
            outputs=("any",),
            enhancement=("gaussian", "clahe", "adaptive_gamma"),
            head="sigmoid",
            optimiser="rmsprop",
            schedule="constant",
        ),
        # Tomar, 2025.
        replace(
            _PUBLISHED,
            name="paper-efficientnet",
            backbone="efficientnet_b0.ra_in1k",
            outputs=STAGE_OUTPUTS,
            enhancement=("gaussian",),
            head="softmax",
            schedule="stepped",
            frozen_share=0.4,
        ),
    )
}


def choose_recipe(name: str, images: int | None = None, enhancement: str | None = None) -> Recipe:
    if name not in RECIPES:
        raise OperatorError(f"There is no recipe {name}. Choose from {', '.join(RECIPES)}.")
    recipe = RECIPES[name]
    if images:
        scale = images / sum(phase.images for phase in recipe.phases)
        recipe = replace(recipe, phases=tuple(Phase(each.size, ceil(each.images * scale)) for each in recipe.phases))
    if enhancement:
        chain = () if enhancement == "none" else tuple(enhancement.split(","))
        if not set(chain) <= set(STEPS) or recipe.role == "gate":
            raise OperatorError(f"A grader's enhancement is none, or a list like a,b from {', '.join(STEPS)}.")
        recipe = replace(recipe, enhancement=chain)
    return recipe
