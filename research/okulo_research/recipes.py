"""Restates published methods as recipes, so that they can be compared with ours on the same data."""

from dataclasses import replace

from okulo_training.recipes import OCT, Phase, Recipe
from okulo_vision.enhance import HYBRID_FEATURES
from okulo_vision.outputs import STAGE_OUTPUTS

# What the two fundus papers share: plain sampling and augmentation, at ImageNet's size.
_PUBLISHED = Recipe(
    name="",
    backbone="",
    phases=(Phase(224, 69_300),),
    learning_rate=1e-3,
    batch=32,
    degrees=15,
    favour_rare=False,
    use_lesions=False,
    handheld_augmentation=False,
)
# Chakour et al., 2025, with the enhancement as its published audit reads it.
PAPER_DENSENET = replace(
    _PUBLISHED,
    name="paper-densenet",
    backbone="densenet121.ra_in1k",
    outputs=("any",),
    enhancement=("gaussian", "clahe", "adaptive_gamma"),
    head="pooled",
    dropout=0.5,
    optimiser="rmsprop",
    schedule="constant",
)
# Tomar, 2025.
PAPER_EFFICIENTNET = replace(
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
)


def _paper_oct(name: str, backbone: str, *, learning_rate: float, head_width: int, dropout: float) -> Recipe:
    return replace(
        OCT,
        name=f"paper-oct-{name}",
        backbone=backbone,
        phases=(Phase(224, 3_840),),
        head="pooled",
        learning_rate=learning_rate,
        head_width=head_width,
        dropout=dropout,
        batch=32,
    )


# Duah, Nyarko and Lotsi, 2025. The rates, widths and dropouts are what `okulo search` found on the public scans.
PAPER_OCT = (
    _paper_oct("mobilenet", "mobilenetv2_100.ra_in1k", learning_rate=0.00037, head_width=1024, dropout=0.04),
    _paper_oct("densenet", "densenet121.ra_in1k", learning_rate=0.001, head_width=256, dropout=0.0),
    _paper_oct("inception", "inception_v3.tv_in1k", learning_rate=0.00066, head_width=128, dropout=0.19),
    _paper_oct("resnet", "resnet50.a1_in1k", learning_rate=0.001, head_width=512, dropout=0.0),
)
PAPER_OCT_ENSEMBLE = replace(PAPER_OCT[0], name="paper-oct-ensemble", members=PAPER_OCT)

HYBRID = Recipe(
    name="hybrid",
    backbone="none",
    phases=(Phase(160, 60_000),),
    outputs=STAGE_OUTPUTS,
    enhancement=(HYBRID_FEATURES,),
    learning_rate=3e-3,
    batch=64,
    head_width=32,
    dropout=0,
)

RECIPES = {
    recipe.name: recipe for recipe in (PAPER_DENSENET, PAPER_EFFICIENTNET, *PAPER_OCT, PAPER_OCT_ENSEMBLE, HYBRID)
}
