"""Holds the heads, which turn a backbone's feature grid into a logit for each output and evidence for each cell."""

import torch
from torch import Tensor, nn

from okulo_training.recipes import Recipe

# Max-pooled features are larger than average-pooled ones, so their logits are scaled down.
PEAK_DIVISOR = 4
SOFTMAX_INPUT_DROPOUT = 0.3


def _towards_disease(recipe: Recipe) -> Tensor:
    """Returns the mix of outputs that a heat map shows."""
    if recipe.role == "oct":
        return torch.tensor([-1.0 if name == "normal" else 1 / (len(recipe.outputs) - 1) for name in recipe.outputs])
    return (torch.arange(len(recipe.outputs)) < 2) / 2


class MeanAndPeak(nn.Module):
    """Adds the logits of global average pooling and global max pooling.

    The mean sees widespread disease; the maximum sees a single small lesion.
    """

    def __init__(self, recipe: Recipe, channels: int) -> None:
        super().__init__()
        self.towards = nn.Buffer(_towards_disease(recipe), persistent=False)
        self.dropout = nn.Dropout(recipe.dropout)
        self.by_mean = nn.Linear(channels, len(recipe.outputs))
        self.by_peak = nn.Linear(channels, len(recipe.outputs), bias=False)
        nn.init.zeros_(self.by_peak.weight)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        logits = self.by_mean(self.dropout(features.mean((2, 3))))
        logits = logits + self.by_peak(self.dropout(features.amax((2, 3)))) / PEAK_DIVISOR
        towards = self.towards @ (self.by_mean.weight + self.by_peak.weight / PEAK_DIVISOR)
        return logits, nn.functional.conv2d(features, towards[None, :, None, None])[:, 0]


class Pooled(nn.Module):
    """Runs dense layers on the globally averaged features, and on each cell for its evidence."""

    def __init__(self, recipe: Recipe, *layers: nn.Module) -> None:
        super().__init__()
        self.towards = nn.Buffer(_towards_disease(recipe), persistent=False)
        self.layers = nn.Sequential(*layers)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        return self.layers(features.mean((2, 3))), self.layers(features.permute(0, 2, 3, 1)) @ self.towards


class StagesAbove(nn.Module):
    """Restates a softmax over stages as the logit of being above each stage."""

    def forward(self, logits: Tensor) -> Tensor:
        cuts = range(1, logits.shape[-1])
        return torch.stack([logits[..., cut:].logsumexp(-1) - logits[..., :cut].logsumexp(-1) for cut in cuts], -1)


def build_head(recipe: Recipe, channels: int) -> nn.Module:
    """Builds the recipe's head. One with no width of its own becomes a dense one when it is given a width."""
    width = recipe.head_width
    outputs = len(recipe.outputs)
    if recipe.head == "mean_and_peak" and not width:
        return MeanAndPeak(recipe, channels)
    layers: list[nn.Module] = []
    if recipe.head == "softmax":
        layers.append(nn.Dropout(SOFTMAX_INPUT_DROPOUT))
    if width:
        layers += [nn.Linear(channels, width), nn.ReLU()]
    layers.append(nn.Dropout(recipe.dropout))
    if recipe.head == "softmax":
        # There is one more stage than there are cuts between stages.
        layers += [nn.Linear(width or channels, outputs + 1), StagesAbove()]
    else:
        layers.append(nn.Linear(width or channels, outputs))
    return Pooled(recipe, *layers)
