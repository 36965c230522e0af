"""Builds the served graph of an OCT classifier, and calibrates it on the validation split."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from torch import Tensor, nn
from torch.nn import functional

from okulo_training.examples import Example
from okulo_training.network import Network
from okulo_training.scan_task import ScanTask

MOST_REFERENCES = 600
# The share of ordinary validation scans that may be called unfamiliar.
UNFAMILIAR_SHARE = 0.03
# The threshold for `normal` lies this far above the most normal-looking diseased scan, within these bounds.
NORMAL_MARGIN = 0.01
LEAST_SURE_OF_NORMAL = 0.8
# Label smoothing keeps even the plainest scan near 0.97, so a higher bound would doubt them all.
MOST_SURE_OF_NORMAL = 0.95
INVERSE_TEMPERATURE_BOUNDS = (0.3, 2)


class ScanModel(nn.Module):
    """Gives each class's probability, averaged over its networks, then the likeness to the nearest known scan."""

    def __init__(self, networks: Sequence[Network]) -> None:
        super().__init__()
        self.networks = nn.ModuleList(networks)
        self.sharpness = nn.Buffer(torch.ones(()))
        self.references: Tensor = nn.Buffer(torch.zeros(1, networks[0].channels))

    def look(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Returns the uncalibrated logits, the evidence map, and the scan's embedding at unit length."""
        outputs = [network(pixels) for network in self.networks]
        logits = torch.stack([each[0].softmax(1) for each in outputs]).mean(0).clamp(min=1e-6).log()
        _, evidence, features = outputs[0]
        return logits, evidence, functional.normalize(features.mean((2, 3)))

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        logits, evidence, description = self.look(pixels)
        likeness = (description @ self.references.T).amax(1, keepdim=True)
        return torch.cat([(logits * self.sharpness).softmax(1), likeness], 1), evidence


@torch.no_grad()
def calibrate_scans(model: ScanModel, task: ScanTask, validation: Sequence[Example]) -> dict[str, float]:
    """Sets the model's temperature and reference scans, and returns its thresholds."""

    def look(examples: Sequence[Example]) -> list[Tensor]:
        seen = [model.look(torch.tensor(task.plain(each, task.recipe.size).image[None])) for each in examples]
        return [torch.cat(column) for column in zip(*seen, strict=True)]

    model.references = look(task.examples[:: 1 + len(task.examples) // MOST_REFERENCES])[2]
    logits, _, descriptions = look(validation)
    truth = torch.tensor([task.recipe.outputs.index(each.labels["label"]) for each in validation])
    fit = minimize_scalar(
        lambda scale: float(functional.cross_entropy(logits * scale, truth)), bounds=INVERSE_TEMPERATURE_BOUNDS
    )
    model.sharpness.fill_(fit.x)
    normal = (logits * model.sharpness).softmax(1)[:, 0]
    nearest_miss = max(normal[truth > 0].tolist(), default=0)
    return {
        "normal": float(np.clip(nearest_miss + NORMAL_MARGIN, LEAST_SURE_OF_NORMAL, MOST_SURE_OF_NORMAL)),
        "familiar": float((descriptions @ model.references.T).amax(1).quantile(UNFAMILIAR_SHARE)),
    }
