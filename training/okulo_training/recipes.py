"""Names our own recipes. The published methods are in `okulo_research.recipes`."""

from dataclasses import dataclass, fields, replace
from math import ceil
from typing import Any, Literal

from okulo.common.errors import OperatorError
from okulo_vision.enhance import HYBRID_FEATURES, STEPS
from okulo_vision.outputs import GATE_OUTPUTS, GRADING_OUTPUTS, LANDMARKS, LESIONS

# The one step that runs inside the network's graph, so it comes last in a chain.
LOCAL_MEAN = "local_mean"


@dataclass(frozen=True)
class Phase:
    """Says how many images to draw at one size. Several phases make a schedule of progressive resizing."""

    size: int
    images: int


@dataclass(frozen=True)
class Recipe:
    """Holds every setting of one training run, apart from its data."""

    name: str
    backbone: str
    phases: tuple[Phase, ...]
    role: Literal["grader", "gate", "oct", "lesions", "landmarks"] = "grader"
    outputs: tuple[str, ...] = GRADING_OUTPUTS
    enhancement: tuple[str, ...] = (LOCAL_MEAN,)
    learning_rate: float = 8e-4
    batch: int = 16
    # The greatest random rotation, either way.
    degrees: float = 180
    head: Literal["mean_and_peak", "pooled", "softmax"] = "mean_and_peak"
    head_width: int = 0
    dropout: float = 0.2
    optimiser: Literal["adamw", "rmsprop"] = "adamw"
    schedule: Literal["cosine", "constant", "stepped"] = "cosine"
    # The share of the backbone's parameter tensors, counted from the input, that keep their ImageNet values.
    frozen_share: float = 0
    favour_rare: bool = True
    use_lesions: bool = True
    handheld_augmentation: bool = True
    # The share of images that are shrunk or compressed as a messaging app would.
    rough_share: float = 0
    # Another recipe, which is trained first, and which this one goes on from. The two are then averaged.
    starts_from: str = ""
    # A shipped bundle whose weights this one starts with, in place of ImageNet's.
    continues: str = ""
    # Other recipes, which are trained first, and whose answers this one learns to give.
    teachers: tuple[str, ...] = ()
    # The chance that the backbone's last block is skipped in training (Huang et al., 2016).
    stochastic_depth: float = 0
    # For a backbone whose last features have no scale of their own.
    normalises_features: bool = False
    # The networks of an ensemble.
    members: tuple[Recipe, ...] = ()
    # For a network that trains on crops.
    served_size: int = 0

    @property
    def choices(self) -> dict[str, object]:
        """Returns all that differs from the defaults, so that a new option leaves old checkpoints their names."""
        return {each.name: value for each in fields(self) if (value := getattr(self, each.name)) != each.default}

    @property
    def bundle_name(self) -> str:
        """Names the bundle that this makes, which is the same however that bundle was trained."""
        return self.continues or self.name.removesuffix("-distilled")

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


OCT = Recipe(
    "oct",
    "mobilenetv3_large_100.ra_in1k",
    (Phase(256, 8_000), Phase(352, 9_600)),
    role="oct",
    enhancement=(),
    degrees=12,
    use_lesions=False,
)
GATE = Recipe(
    "gate",
    "mobilenetv3_small_100.lamb_in1k",
    (Phase(224, 64_000),),
    role="gate",
    outputs=GATE_OUTPUTS,
    enhancement=(),
    learning_rate=1e-3,
    batch=32,
    use_lesions=False,
)
CONVNEXT: dict[str, Any] = {
    "backbone": "convnext_tiny.fb_in22k",
    "learning_rate": 2e-4,
    "stochastic_depth": 0.2,
    "normalises_features": True,
}
# These need a GPU.
DISTILLED = (
    Recipe("convnext-teacher", phases=(Phase(512, 120_000),), batch=32, rough_share=0.15, **CONVNEXT),
    Recipe(
        "mobilenet-distilled",
        "mobilenetv3_large_100.ra_in1k",
        (Phase(512, 560_000),),
        learning_rate=1.5e-3,
        batch=64,
        dropout=0.1,
        rough_share=0.15,
        teachers=("convnext-teacher",),
    ),
    replace(GATE, name="gate-teacher", phases=(Phase(224, 100_000),), batch=96, **CONVNEXT),
    replace(
        GATE,
        name="gate-distilled",
        phases=(Phase(224, 320_000),),
        learning_rate=2e-3,
        batch=128,
        dropout=0.1,
        teachers=("gate-teacher",),
    ),
    replace(OCT, name="oct-teacher", phases=(Phase(352, 40_000),), batch=48, **CONVNEXT),
    replace(
        OCT,
        name="oct-distilled",
        phases=(Phase(352, 100_000),),
        learning_rate=1.5e-3,
        batch=64,
        teachers=("oct-teacher",),
    ),
)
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
        GATE,
        Recipe(
            "densenet",
            "densenet121.ra_in1k",
            (Phase(288, 16_000), Phase(384, 19_200)),
            learning_rate=3e-4,
            rough_share=0.1,
        ),
        OCT,
        Recipe(
            "mobilenet-continued",
            "mobilenetv3_large_100.ra_in1k",
            (Phase(512, 14_400),),
            learning_rate=1.5e-4,
            # All but the last stage.
            frozen_share=0.755,
            rough_share=0.15,
            continues="mobilenet",
        ),
        replace(
            OCT,
            name="oct-continued",
            phases=(Phase(352, 9_600),),
            learning_rate=1e-4,
            frozen_share=0.16,
            continues="oct",
        ),
        replace(GATE, name="gate-continued", phases=(Phase(224, 9_600),), learning_rate=1.5e-4, continues="gate"),
        *DISTILLED,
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
        # Small and quick, for comparing enhancement chains or sources.
        Recipe("trial", "mobilenetv3_small_100.lamb_in1k", (Phase(320, 9_600),), learning_rate=1e-3),
    )
}


def starting_recipe(recipe: Recipe) -> Recipe:
    """Returns the recipe that this one goes on from, with the same changes made to it."""
    first = RECIPES[recipe.starts_from]
    listed = RECIPES[recipe.name]
    shared = {name: getattr(recipe, name) for name in ("enhancement", "head_width", "dropout")}
    rate = first.learning_rate * (recipe.learning_rate / listed.learning_rate)
    return replace(_scaled(first, _images(recipe) / _images(listed)), learning_rate=rate, **shared)


def teacher_recipes(recipe: Recipe) -> list[Recipe]:
    """Returns the recipes of this one's teachers, with its outputs and input, and shortened as much as it was."""
    scale = _images(recipe) / _images(RECIPES[recipe.name]) if recipe.teachers else 1
    shared = {name: getattr(recipe, name) for name in ("outputs", "enhancement")}
    return [replace(_scaled(RECIPES[name], scale), **shared) for name in recipe.teachers]


def _images(recipe: Recipe) -> int:
    return sum(phase.images for phase in recipe.phases)


def _scaled(recipe: Recipe, scale: float) -> Recipe:
    return replace(recipe, phases=tuple(Phase(each.size, ceil(each.images * scale)) for each in recipe.phases))


def with_settings(recipe: Recipe, **settings: Any) -> Recipe:  # noqa: ANN401
    """Changes a recipe's settings, and those of every network in an ensemble."""
    return replace(recipe, members=tuple(replace(each, **settings) for each in recipe.members), **settings)


def adjust_recipe(recipe: Recipe, images: int | None = None, enhancement: str | None = None, **settings: Any) -> Recipe:  # noqa: ANN401
    """Applies the options of `okulo train` to a recipe. Those that are None are left as the recipe has them."""
    recipe = with_settings(recipe, **{key: value for key, value in settings.items() if value is not None})
    if images:
        earlier = _images(RECIPES[recipe.starts_from]) if recipe.starts_from else 0
        recipe = _scaled(recipe, images / (earlier + _images(recipe)))
    if enhancement:
        chain = () if enhancement == "none" else tuple(enhancement.split(","))
        before_network = chain[:-1] if LOCAL_MEAN in chain else chain
        if not set(before_network) <= set(STEPS) or recipe.role != "grader" or recipe.is_hybrid:
            steps = f"{', '.join(STEPS)} and, only last, {LOCAL_MEAN}"
            raise OperatorError(f"A grading model's enhancement is none, or a list like a,b from {steps}.")
        recipe = replace(recipe, enhancement=chain)
    return recipe
