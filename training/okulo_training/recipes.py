"""Named training recipes."""

from dataclasses import dataclass, fields, replace
from math import ceil
from typing import Any, Literal

from okulo.common.errors import OperatorError
from okulo_vision.enhance import HYBRID_FEATURES, STEPS
from okulo_vision.outputs import GATE_OUTPUTS, GRADING_OUTPUTS, LANDMARKS, LESIONS, STAGE_OUTPUTS

# The one step that runs inside the network's graph, so it comes last in a chain.
LOCAL_MEAN = "local_mean"


@dataclass(frozen=True)
class Phase:
    size: int
    images: int


@dataclass(frozen=True)
class Recipe:
    name: str
    backbone: str
    phases: tuple[Phase, ...]
    role: Literal["grader", "gate", "oct", "lesions", "landmarks"] = "grader"
    outputs: tuple[str, ...] = GRADING_OUTPUTS
    enhancement: tuple[str, ...] = (LOCAL_MEAN,)
    learning_rate: float = 8e-4
    batch: int = 16
    degrees: float = 180
    head: Literal["mean_and_peak", "pooled", "softmax"] = "mean_and_peak"
    head_width: int = 0
    dropout: float = 0.2
    optimiser: Literal["adamw", "rmsprop"] = "adamw"
    schedule: Literal["cosine", "constant", "stepped"] = "cosine"
    frozen_share: float = 0
    favour_rare: bool = True
    use_lesions: bool = True
    handheld_augmentation: bool = True
    # The share of images that are shrunk or compressed as a messaging app would.
    rough_share: float = 0
    # Another recipe, which is trained first, and which this one goes on from. The two are then averaged.
    starts_from: str = ""
    # The networks of an ensemble.
    members: tuple["Recipe", ...] = ()
    # For a network that trains on crops.
    served_size: int = 0

    @property
    def choices(self) -> dict[str, object]:
        """All that differs from the defaults, so that a new option leaves old checkpoints their names."""
        return {each.name: value for each in fields(self) if (value := getattr(self, each.name)) != each.default}

    @property
    def size(self) -> int:
        return self.served_size or self.phases[-1].size

    @property
    def subtracts_local_mean(self) -> bool:
        return LOCAL_MEAN in self.enhancement

    @property
    def steps_before_network(self) -> tuple[str, ...]:
        return tuple(step for step in self.enhancement if step != LOCAL_MEAN)

    @property
    def is_hybrid(self) -> bool:
        return HYBRID_FEATURES in self.enhancement

    @property
    def makes_maps(self) -> bool:
        return self.role in {"lesions", "landmarks"}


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
_OCT = Recipe(
    "oct",
    "mobilenetv3_large_100.ra_in1k",
    (Phase(256, 8_000), Phase(352, 9_600)),
    role="oct",
    enhancement=(),
    degrees=12,
    use_lesions=False,
)
# Duah, Nyarko and Lotsi, 2025. The rates, widths and dropouts are what `okulo search` found on the public scans.
_PUBLISHED_OCT = [
    replace(
        _OCT,
        name=f"paper-oct-{name}",
        backbone=backbone,
        phases=(Phase(224, 3_840),),
        head="pooled",
        learning_rate=rate,
        head_width=width,
        dropout=dropout,
        batch=32,
    )
    for name, (backbone, rate, width, dropout) in {
        "mobilenet": ("mobilenetv2_100.ra_in1k", 0.00037, 1024, 0.04),
        "densenet": ("densenet121.ra_in1k", 0.001, 256, 0.00),
        "inception": ("inception_v3.tv_in1k", 0.00066, 128, 0.19),
        "resnet": ("resnet50.a1_in1k", 0.001, 512, 0.00),
    }.items()
]
RECIPES = {
    recipe.name: recipe
    for recipe in (
        Recipe(
            "mobilenet-base",
            "mobilenetv3_large_100.ra_in1k",
            (Phase(288, 32_000), Phase(384, 35_200), Phase(512, 44_800)),
        ),
        Recipe(
            "mobilenet",
            "mobilenetv3_large_100.ra_in1k",
            (Phase(512, 25_600),),
            learning_rate=3e-4,
            rough_share=0.2,
            starts_from="mobilenet-base",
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
        _OCT,
        *_PUBLISHED_OCT,
        replace(_PUBLISHED_OCT[0], name="paper-oct-ensemble", members=tuple(_PUBLISHED_OCT)),
        Recipe(
            "lesions",
            "mobilenetv3_large_100.ra_in1k",
            (Phase(256, 60_000),),
            role="lesions",
            outputs=LESIONS,
            learning_rate=2e-3,
            batch=12,
            head_width=96,
            dropout=0,
            served_size=1280,
        ),
        Recipe(
            "landmarks",
            "mobilenetv3_small_100.lamb_in1k",
            (Phase(224, 12_800),),
            role="landmarks",
            outputs=LANDMARKS,
            learning_rate=2e-3,
            head_width=96,
            dropout=0,
        ),
        Recipe(
            "hybrid",
            "none",
            (Phase(160, 60_000),),
            outputs=STAGE_OUTPUTS,
            enhancement=(HYBRID_FEATURES,),
            learning_rate=3e-3,
            batch=64,
            head_width=32,
            dropout=0,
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
            head="pooled",
            dropout=0.5,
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
            head_width=128,
            dropout=0.5,
            schedule="stepped",
            frozen_share=0.4,
        ),
    )
}


def starting_recipe(recipe: Recipe) -> Recipe:
    """With whatever was changed in the recipe that goes on from it."""
    first, listed = RECIPES[recipe.starts_from], RECIPES[recipe.name]
    shared = {name: getattr(recipe, name) for name in ("enhancement", "head_width", "dropout")}
    rate = first.learning_rate * (recipe.learning_rate / listed.learning_rate)
    return replace(_scaled(first, _images(recipe) / _images(listed)), learning_rate=rate, **shared)


def _images(recipe: Recipe) -> int:
    return sum(phase.images for phase in recipe.phases)


def _scaled(recipe: Recipe, scale: float) -> Recipe:
    return replace(recipe, phases=tuple(Phase(each.size, ceil(each.images * scale)) for each in recipe.phases))


def with_settings(recipe: Recipe, **settings: Any) -> Recipe:  # noqa: ANN401
    """They reach every network of an ensemble."""
    return replace(recipe, members=tuple(replace(each, **settings) for each in recipe.members), **settings)


def choose_recipe(name: str, images: int | None = None, enhancement: str | None = None, **settings: Any) -> Recipe:  # noqa: ANN401
    """Settings that are None are left as the recipe has them."""
    if name not in RECIPES:
        raise OperatorError(f"There is no recipe {name}. Choose from {', '.join(RECIPES)}.")
    recipe = with_settings(RECIPES[name], **{key: value for key, value in settings.items() if value is not None})
    if images:
        earlier = _images(RECIPES[recipe.starts_from]) if recipe.starts_from else 0
        recipe = _scaled(recipe, images / (earlier + _images(recipe)))
    if enhancement:
        chain = () if enhancement == "none" else tuple(enhancement.split(","))
        if (
            not set(chain[: -1 if LOCAL_MEAN in chain else None]) <= set(STEPS)
            or recipe.role != "grader"
            or recipe.is_hybrid
        ):
            steps = f"{', '.join(STEPS)} and, only last, {LOCAL_MEAN}"
            raise OperatorError(f"A model's enhancement is none, or a list like a,b from {steps}.")
        recipe = replace(recipe, enhancement=chain)
    return recipe
