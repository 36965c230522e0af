"""Builds a small U-Net (Ronneberger et al., 2015), for maps of lesions and of landmarks."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from okulo_training import losses
from okulo_training.network import build_backbone, standardise
from okulo_training.preparation import Preparation
from okulo_training.recipes import Recipe

# The decoder's channels at each level, as shares of the recipe's head width.
WIDTH_SHARES = (1 / 4, 1 / 3, 1 / 2, 2 / 3, 1)
# The decoder works at half size, and a pixel shuffle scales its output up by this.
UPSCALE = 2
# Nearly every pixel is background, so the output starts by saying so.
PRIOR_LOGIT = -5.0


def _layer(channels: int, width: int, kernel: int = 3, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(channels, width, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(width), nn.ReLU(inplace=True))


class Segmenter(nn.Module):
    """Gives a full-size map for each output, from an ImageNet backbone and a light decoder."""

    def __init__(self, recipe: Recipe, *, pretrained: bool) -> None:
        super().__init__()
        self.preparation = Preparation(local_mean=True)
        # A lesion is told by its close surroundings. A landmark is told by the whole picture.
        levels = range(5 if recipe.role == "landmarks" else 4)
        self.backbone, channels = build_backbone(recipe, levels, pretrained=pretrained)
        widths = [max(1, round(share * recipe.head_width)) for share in WIDTH_SHARES]
        self.sides = nn.ModuleList(_layer(channels[level], widths[level], 1) for level in levels)
        self.mixes = nn.ModuleList(_layer(widths[level], widths[max(level - 1, 0)]) for level in levels)
        # The backbone's first layer is too narrow to keep a microaneurysm's shape.
        self.detail = _layer(3, widths[0], 5, 2)
        self.dropout = nn.Dropout2d(recipe.dropout)
        out_channels = UPSCALE**2 * len(recipe.outputs)
        self.out = nn.Conv2d(widths[0], out_channels, 1)
        self.out.bias = nn.Parameter(torch.full((out_channels,), PRIOR_LOGIT))

    def logits(self, prepared: Tensor) -> Tensor:
        image = standardise(prepared)
        return self.decode(image, *self.backbone(image))

    def decode(self, image: Tensor, *levels: Tensor) -> Tensor:
        grids = [side(features) for side, features in zip(self.sides, levels, strict=True)]
        grids[0] = grids[0] + self.detail(image)
        grid = self.mixes[-1](grids[-1])
        for level in reversed(range(len(grids) - 1)):
            grid = self.mixes[level](grids[level] + functional.interpolate(grid, scale_factor=2))
        return functional.pixel_shuffle(self.out(self.dropout(grid)), UPSCALE).float()

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Returns each output's greatest chance, and its map."""
        maps = self.logits(self.preparation(pixels)).sigmoid()
        return maps.amax((2, 3)), maps

    def loss(self, prepared: Tensor, _targets: Tensor, maps: Tensor) -> Tensor:
        """Gives a batch's loss. Samples come prepared, because a crop has too little around it to be prepared alone."""
        return losses.for_maps(self.logits(prepared.permute(0, 3, 1, 2).float()), maps)
