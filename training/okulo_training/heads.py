"""Heads turn a backbone's feature grid into one logit an output, and into evidence for disease by cell."""

import torch
from torch import Tensor, nn


class MeanAndPeak(nn.Module):
    """The mean sees widespread disease; the maximum sees a single small lesion."""

    def __init__(self, channels: int, outputs: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout(0.2)
        self.by_mean = nn.Linear(channels, outputs)
        self.by_peak = nn.Linear(channels, outputs, bias=False)
        nn.init.zeros_(self.by_peak.weight)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        logits = self.by_mean(self.dropout(features.mean((2, 3))))
        logits = logits + self.by_peak(self.dropout(features.amax((2, 3)))) / 4
        towards_disease = (self.by_mean.weight + self.by_peak.weight / 4)[:2].mean(0)
        return logits, nn.functional.conv2d(features, towards_disease[None, :, None, None])[:, 0]


class Pooled(nn.Module):
    def __init__(self, layers: nn.Module) -> None:
        super().__init__()
        self.layers = layers

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        return self.layers(features.mean((2, 3))), self.layers(features.permute(0, 2, 3, 1))[..., 0]


class StagesAbove(nn.Module):
    """Restates a softmax over stages as the logit of being above each stage."""

    def forward(self, logits: Tensor) -> Tensor:
        cuts = range(1, logits.shape[-1])
        return torch.stack([logits[..., cut:].logsumexp(-1) - logits[..., :cut].logsumexp(-1) for cut in cuts], -1)


def build_head(kind: str, channels: int, outputs: int) -> nn.Module:
    if kind == "sigmoid":
        return Pooled(nn.Sequential(nn.Dropout(0.5), nn.Linear(channels, outputs)))
    if kind == "softmax":
        hidden = (nn.Dropout(0.3), nn.Linear(channels, 128), nn.ReLU(), nn.Dropout(0.5))
        return Pooled(nn.Sequential(*hidden, nn.Linear(128, outputs + 1), StagesAbove()))
    return MeanAndPeak(channels, outputs)
