"""Builds a classifier from an ImageNet backbone and our heads."""

from collections.abc import Sequence
from typing import Any, cast

import timm
import torch
from timm.models._features import FeatureInfo
from torch import Tensor, nn

from okulo_training import losses
from okulo_training.continuing import drop_batch_norms, load_bundle
from okulo_training.heads import build_head
from okulo_training.preparation import Preparation
from okulo_training.recipes import Recipe
from okulo_vision.outputs import LESIONS

# Close to ImageNet's, from 0 to 255, and the same for each channel.
PIXEL_MEAN = 128
PIXEL_STD = 58
# Lesions are rare, so their output starts by saying that there are none.
LESION_PRIOR_LOGIT = -4.0


class FullPrecisionConv(nn.Conv2d):
    """Keeps one convolution in float32 under mixed precision on a CPU."""

    def forward(self, input: Tensor) -> Tensor:  # noqa: A002 - the name is torch's
        if not input.is_cpu:
            return super().forward(input)
        with torch.autocast("cpu", enabled=False):
            return super().forward(input.float()).to(input.dtype)


def build_backbone(recipe: Recipe, levels: Sequence[int], *, pretrained: bool) -> tuple[nn.Module, list[int]]:
    """Returns the recipe's backbone, and its channels at each of the given levels."""
    options: dict[str, Any] = {"drop_path_rate": recipe.stochastic_depth} if recipe.stochastic_depth else {}
    backbone = timm.create_model(recipe.backbone, pretrained, features_only=True, out_indices=levels, **options)
    parameters = list(backbone.parameters())
    for parameter in parameters[: int(recipe.frozen_share * len(parameters))]:
        parameter.requires_grad = False
    # On a CPU, the bfloat16 gradients of these depthwise layers are up to 50 times slower than float32.
    for layer in backbone.modules():
        if type(layer) is nn.Conv2d and layer.groups > 1 and (layer.stride[0] > 1 or layer.kernel_size[0] > 3):
            layer.__class__ = FullPrecisionConv
    return backbone, cast("FeatureInfo", backbone.feature_info).channels()


def standardise(prepared: Tensor) -> Tensor:
    return ((prepared - PIXEL_MEAN) / PIXEL_STD).contiguous(memory_format=torch.channels_last)


def standardise_cells(features: Tensor) -> Tensor:
    """Gives each cell's features a mean of 0 and a variance of 1."""
    return nn.functional.layer_norm(features.permute(0, 2, 3, 1), features.shape[1:2]).permute(0, 3, 1, 2)


class Network(nn.Module):
    """Classifies an image. It takes 8-bit pixels, so no caller can normalise them wrongly."""

    def __init__(self, recipe: Recipe, *, pretrained: bool) -> None:
        super().__init__()
        self.recipe = recipe
        self.preparation = Preparation(local_mean=recipe.subtracts_local_mean)
        self.backbone, [self.channels] = build_backbone(recipe, [-1], pretrained=pretrained and not recipe.continues)
        self.head = build_head(recipe, self.channels)
        self.lesions = nn.Conv2d(self.channels, len(LESIONS), 1)
        self.lesions.bias = nn.Parameter(torch.full((len(LESIONS),), LESION_PRIOR_LOGIT))
        if recipe.continues:
            drop_batch_norms(self.backbone)
            # A bundle doesn't keep this side output, and a random one would disturb the features.
            nn.init.zeros_(self.lesions.weight)
            if pretrained:
                load_bundle(recipe.continues, self.backbone, self.head, recipe.outputs)

    def features(self, prepared: Tensor) -> Tensor:
        features: Tensor = self.backbone(standardise(prepared))[-1].float()
        return standardise_cells(features) if self.recipe.normalises_features else features

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return self.classify(self.preparation(pixels))

    def classify(self, prepared: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Returns the logits, the evidence for disease in each cell of a grid, and the features on that grid."""
        features = self.features(prepared)
        with torch.autocast(prepared.device.type, enabled=False):
            logits, evidence = self.head(features)
        return logits, evidence, features

    def loss(self, pixels: Tensor, targets: Tensor, outlines: Tensor) -> Tensor:
        logits, _, features = self(pixels)
        with torch.autocast(pixels.device.type, enabled=False):
            return self.loss_on_labels(logits, features, targets, outlines)

    def loss_on_labels(self, logits: Tensor, features: Tensor, targets: Tensor, outlines: Tensor) -> Tensor:
        loss = losses.for_outputs(self.recipe, logits, targets)
        return loss + losses.for_cells(self.lesions(features), outlines) if self.recipe.use_lesions else loss
