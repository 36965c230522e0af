"""Defines what training minimises. A NaN target is unknown, and adds nothing."""

from torch import Tensor
from torch.nn import functional

from okulo_training.recipes import Recipe
from okulo_vision.outputs import FINDINGS, OEDEMA_OUTPUTS, STAGE_OUTPUTS

WEIGHTS = {
    **dict.fromkeys(STAGE_OUTPUTS, 1.0),
    **dict.fromkeys(OEDEMA_OUTPUTS + FINDINGS, 0.4),
    "centre_oedema": 0.8,
    "gradable": 2.0,
    "fundus": 1.0,
}
OTHER_WEIGHT = 0.5
CELL_WEIGHT = 12
LABEL_SMOOTHING = 0.05
# In pixels. It keeps the Dice loss defined, and calm, for a batch with no lesion of some kind.
DICE_SMOOTHING = 20
MAP_CROSS_ENTROPY_WEIGHT = 8


def _known(logits: Tensor, targets: Tensor) -> Tensor:
    """Gives the binary cross-entropy of each logit, and zero where its target is unknown."""
    each = functional.binary_cross_entropy_with_logits(logits, targets.nan_to_num(), reduction="none")
    return each * ~targets.isnan()


def for_outputs(recipe: Recipe, logits: Tensor, targets: Tensor, smoothing: float = LABEL_SMOOTHING) -> Tensor:
    """Gives a classifier's loss on its outputs."""
    if recipe.role == "oct":
        return functional.cross_entropy(logits, targets, label_smoothing=smoothing)
    if recipe.head == "softmax":
        return _over_stages(logits, targets).mean()
    weights = logits.new_tensor([WEIGHTS.get(name, OTHER_WEIGHT) for name in recipe.outputs])
    return (_known(logits, targets) * weights).sum(1).mean()


def _over_stages(logits: Tensor, targets: Tensor) -> Tensor:
    """Gives the cross-entropy over stages, from the chances of being above each."""
    above = functional.pad(functional.pad(logits.sigmoid(), (1, 0), value=1), (0, 1))
    chance = (-above.diff()).gather(1, targets.nansum(1, keepdim=True).long())
    return -(chance + 1e-6).log() * ~targets[:, :1].isnan()


def for_cells(logits: Tensor, cells: Tensor) -> Tensor:
    """Gives the auxiliary loss that teaches a classifier which cells of its grid hold lesions."""
    return CELL_WEIGHT * _known(logits, cells).mean()


def for_maps(logits: Tensor, maps: Tensor) -> Tensor:
    """Gives a segmenter's loss, which is soft Dice plus cross-entropy.

    Dice gives each kind an equal say, however few its pixels. Cross-entropy keeps the chances in order.
    """
    chances = logits.sigmoid()
    over = (0, 2, 3)
    overlap = (chances * maps).sum(over)
    total = (chances.square() + maps.square()).sum(over)
    dice = (2 * overlap + DICE_SMOOTHING) / (total + DICE_SMOOTHING)
    return 1 - dice.mean() + MAP_CROSS_ENTROPY_WEIGHT * functional.binary_cross_entropy_with_logits(logits, maps)
