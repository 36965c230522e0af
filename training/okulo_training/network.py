"""An ImageNet backbone with our heads. It takes 8-bit pixels, so no caller can normalise them wrongly."""

from typing import cast

import timm
import torch
from timm.models._features import FeatureInfo
from torch import Tensor, nn

from okulo_training.heads import build_head
from okulo_training.lesions import KINDS
from okulo_training.recipes import Recipe


class FullPrecisionConv(nn.Conv2d):
    def forward(self, input: Tensor) -> Tensor:  # noqa: A002 - the name is torch's
        with torch.autocast("cpu", enabled=False):
            return super().forward(input.float()).to(input.dtype)


class Network(nn.Module):
    def __init__(self, recipe: Recipe, *, pretrained: bool) -> None:
        super().__init__()
        self.backbone = timm.create_model(recipe.backbone, pretrained=pretrained, features_only=True, out_indices=[-1])
        channels = cast("FeatureInfo", self.backbone.feature_info).channels()[-1]
        self.head = build_head(recipe.head, channels, len(recipe.outputs))
        self.lesions = nn.Conv2d(channels, len(KINDS), 1)
        self.lesions.bias = nn.Parameter(torch.full((len(KINDS),), -4.0))
        parameters = list(self.backbone.parameters())
        for parameter in parameters[: int(recipe.frozen_share * len(parameters))]:
            parameter.requires_grad = False
        # On a CPU, the bfloat16 gradients of these depthwise layers are up to 50 times slower than float32.
        for layer in self.backbone.modules():
            if type(layer) is nn.Conv2d and layer.groups > 1 and (layer.stride[0] > 1 or layer.kernel_size[0] > 3):
                layer.__class__ = FullPrecisionConv

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Logits, the evidence for retinopathy in each cell of a grid, and lesion logits on that grid."""
        features = self.backbone((pixels.permute(0, 3, 1, 2).float() - 128) / 58)[-1].float()
        with torch.autocast(pixels.device.type, enabled=False):
            logits, evidence = self.head(features)
            return logits, evidence, self.lesions(features)
