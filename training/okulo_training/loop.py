"""The training loop. Every batch is seeded by its step, so a resumed run sees the images it would have."""

import math
import os
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from timm.utils.model_ema import ModelEmaV3
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset

from okulo_training.lesions import KINDS
from okulo_training.network import Network
from okulo_training.recipes import Recipe
from okulo_training.task import Sample, Task

STRIDE = 32
LESION_LOSS_WEIGHT = 12
SAVE_EVERY_SECONDS = 120
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


class Batches(Dataset[tuple[Tensor, Tensor, Tensor]]):
    def __init__(self, recipe: Recipe, task: Task) -> None:
        self.recipe, self.task = recipe, task
        self.sizes = [phase.size for phase in recipe.phases for _ in range(math.ceil(phase.images / recipe.batch))]

    def __getitem__(self, step: int) -> tuple[Tensor, Tensor, Tensor]:
        rng, size = np.random.default_rng([step, 1] if self.recipe.starts_from else step), self.sizes[step]
        samples = [self.task.draw(size, rng) for _ in range(self.recipe.batch)]
        return (
            torch.from_numpy(np.stack([sample.image for sample in samples])),
            torch.tensor([[sample.targets.get(name, math.nan) for name in self.recipe.outputs] for sample in samples]),
            torch.stack([_lesion_cells(sample, size // STRIDE) for sample in samples]),
        )


def _lesion_cells(sample: Sample, cells: int) -> Tensor:
    if sample.lesions is None:
        return torch.full((len(KINDS), cells, cells), math.nan)
    by_cell = sample.lesions.reshape(cells, STRIDE, -1).max(axis=1).reshape(cells, cells, STRIDE, -1).max(axis=2)
    return torch.from_numpy(by_cell > 48).permute(2, 0, 1).float()


def _known_loss(logits: Tensor, targets: Tensor) -> Tensor:
    return (
        functional.binary_cross_entropy_with_logits(logits, targets.nan_to_num(), reduction="none") * ~targets.isnan()
    )


def _softmax_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy over stages, from the chances of being above each."""
    above = functional.pad(functional.pad(logits.sigmoid(), (1, 0), value=1), (0, 1))
    chance = (-above.diff()).gather(1, targets.nansum(1, keepdim=True).long())
    return -(chance + 1e-6).log() * ~targets[:, :1].isnan()


def _rate_factor(schedule: str, done: float) -> float:
    if schedule == "constant":
        return 1
    if schedule == "stepped":
        return 0.3 ** min(2, int(3 * done))
    return min(0.02 + done / 0.05, 0.01 + 0.99 * (1 + math.cos(math.pi * done)) / 2)


def _autocast() -> torch.autocast:
    native = torch.cuda.is_bf16_supported() if DEVICE.type == "cuda" else torch.cpu._is_avx512_bf16_supported()  # noqa: SLF001
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled=native)


def _optimiser(recipe: Recipe, network: Network) -> torch.optim.Optimizer:
    if recipe.optimiser == "rmsprop":
        return torch.optim.RMSprop(network.parameters(), alpha=0.9, eps=1e-7)
    groups = [
        {"params": [each for each in network.parameters() if each.ndim > 1], "weight_decay": 0.05},
        {"params": [each for each in network.parameters() if each.ndim <= 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, fused=True)


def fit(
    recipe: Recipe,
    task: Task,
    checkpoint: Path,
    report: Callable[[int, int, float], None],
    start: Network | None = None,
) -> Network:
    """Train, or go on from the checkpoint, and return the running average of the weights."""
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    network = start or Network(recipe, pretrained=not checkpoint.exists())
    network = network.train().to(DEVICE).to(memory_format=torch.channels_last)
    batches = Batches(recipe, task)
    steps = len(batches.sizes)
    average = ModelEmaV3(network, decay=1 - min(1, 14 / steps))
    optimiser = _optimiser(recipe, network)
    parts: dict[str, torch.nn.Module | torch.optim.Optimizer] = {
        "network": network,
        "average": average.module,
        "optimiser": optimiser,
    }
    first = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=DEVICE)
        first = saved["step"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])

    weights = torch.tensor([task.loss_weights[name] for name in recipe.outputs], device=DEVICE)
    loaders = min(12, (os.cpu_count() or 1) - 1) if DEVICE.type == "cuda" else 1
    loader = DataLoader(batches, batch_size=None, sampler=range(first, steps), num_workers=loaders)
    saved_at = time.monotonic()
    for step, batch in enumerate(loader, first + 1):
        pixels, targets, cells = (each.to(DEVICE) for each in batch)
        for group in optimiser.param_groups:
            group["lr"] = recipe.learning_rate * _rate_factor(recipe.schedule, step / steps)
        with _autocast():
            logits, _, lesions = network(pixels)
        losses = _softmax_loss(logits, targets) if recipe.head == "softmax" else _known_loss(logits, targets) * weights
        loss = losses.sum(1).mean()
        (loss + LESION_LOSS_WEIGHT * _known_loss(lesions, cells).mean()).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 5)
        optimiser.step()
        optimiser.zero_grad()
        average.update(network)
        report(step, steps, loss.item())
        if step == steps or time.monotonic() - saved_at > SAVE_EVERY_SECONDS:
            partial = checkpoint.with_suffix(".partial")
            torch.save({"step": step} | {name: part.state_dict() for name, part in parts.items()}, partial)
            partial.replace(checkpoint)
            saved_at = time.monotonic()
    network.load_state_dict(average.module.state_dict())
    return network.eval()
