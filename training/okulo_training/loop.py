"""Runs the training loop. Every batch is seeded by its step, so a resumed run sees the images it would have."""

import math
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from timm.utils.model_ema import ModelEmaV3
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from okulo_training.distillation import Distillation
from okulo_training.network import Network
from okulo_training.recipes import Recipe
from okulo_training.segmenter import Segmenter
from okulo_training.task import Sample, Task
from okulo_vision.outputs import LESIONS

# Each cell of the backbone's last feature grid covers this many pixels a side.
STRIDE = 32
# A cell holds a lesion if its outline, from 0 to 255, is above this anywhere in it.
OUTLINE_THRESHOLD = 48

# The cosine schedule: a linear warm-up, then cosine annealing (Loshchilov and Hutter, 2017). The factors multiply the
# recipe's learning rate, and the fraction is of all steps.
WARMUP_START_FACTOR = 0.02
WARMUP_FRACTION = 0.05
FINAL_RATE_FACTOR = 0.01
# The stepped schedule: the rate is multiplied by this between each of its equal stages.
STEP_DECAY = 0.3
STEP_STAGES = 3

WEIGHT_DECAY = 0.05
MAX_GRADIENT_NORM = 5
RMSPROP_SMOOTHING = 0.9
RMSPROP_EPSILON = 1e-7
# The exponential moving average (EMA) of the weights has this many time constants in a run, however long.
EMA_TIME_CONSTANTS = 14

MOST_LOADER_PROCESSES = 12
SAVE_EVERY_SECONDS = 120
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


class Batches(Dataset[tuple[Tensor, Tensor, Tensor]]):
    """Gives the images, targets and outlines of each step, at the size of that step's phase."""

    def __init__(self, recipe: Recipe, task: Task) -> None:
        self.recipe = recipe
        self.task = task
        self.sizes = [phase.size for phase in recipe.phases for _ in range(math.ceil(phase.images / recipe.batch))]

    def __getitem__(self, step: int) -> tuple[Tensor, Tensor, Tensor]:
        rng = np.random.default_rng([step, 1] if self.recipe.starts_from else step)
        size = self.sizes[step]
        samples = [self.task.draw(size, rng) for _ in range(self.recipe.batch)]
        return (
            torch.from_numpy(np.stack([sample.image for sample in samples])),
            torch.tensor([[sample.targets.get(name, math.nan) for name in self.recipe.outputs] for sample in samples]),
            torch.stack([self._outlines(sample, size // STRIDE) for sample in samples]),
        )

    def _outlines(self, sample: Sample, cells: int) -> Tensor:
        if sample.outlines is None:
            return torch.full((len(LESIONS), cells, cells), math.nan)
        if self.recipe.makes_maps:
            return torch.from_numpy(sample.outlines).permute(2, 0, 1) / 255
        by_cell = sample.outlines.reshape(cells, STRIDE, -1).max(axis=1).reshape(cells, cells, STRIDE, -1).max(axis=2)
        holds = np.where(np.isin(LESIONS, sample.outlined), by_cell > OUTLINE_THRESHOLD, math.nan)
        return torch.from_numpy(holds).permute(2, 0, 1).float()


def _rate_factor(schedule: str, done: float) -> float:
    """Returns what the learning rate is multiplied by, once the given fraction of the steps is done."""
    if schedule == "constant":
        return 1
    if schedule == "stepped":
        return STEP_DECAY ** min(STEP_STAGES - 1, int(STEP_STAGES * done))
    warmup = WARMUP_START_FACTOR + done / WARMUP_FRACTION
    annealed = FINAL_RATE_FACTOR + (1 - FINAL_RATE_FACTOR) * (1 + math.cos(math.pi * done)) / 2
    return min(warmup, annealed)


def autocast() -> torch.autocast:
    """Turns on mixed precision where the device has native bfloat16."""
    native = torch.cuda.is_bf16_supported() if DEVICE.type == "cuda" else torch.cpu._is_avx512_bf16_supported()  # noqa: SLF001
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled=native)


def build_optimiser(recipe: Recipe, network: torch.nn.Module) -> torch.optim.Optimizer:
    if recipe.optimiser == "rmsprop":
        return torch.optim.RMSprop(
            network.parameters(), recipe.learning_rate, alpha=RMSPROP_SMOOTHING, eps=RMSPROP_EPSILON
        )
    # Biases and normalisation scales are not decayed.
    groups = [
        {"params": [each for each in network.parameters() if each.ndim > 1], "weight_decay": WEIGHT_DECAY},
        {"params": [each for each in network.parameters() if each.ndim <= 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, recipe.learning_rate, fused=True)


def save_whole(state: object, path: Path) -> None:
    """Saves so that a run that is stopped meanwhile leaves no broken file."""
    partial = path.with_suffix(".partial")
    torch.save(state, partial)
    partial.replace(path)


def _loader(batches: Batches, steps: range) -> DataLoader[tuple[Tensor, Tensor, Tensor]]:
    on_gpu = DEVICE.type == "cuda"
    return DataLoader(
        batches,
        batch_size=None,
        sampler=steps,
        num_workers=min(MOST_LOADER_PROCESSES, max(1, (os.cpu_count() or 1) - 1)) if on_gpu else 1,
        pin_memory=on_gpu,
        # Forked processes share the task's images. Any other kind gets a copy.
        multiprocessing_context="fork" if sys.platform == "linux" else None,
    )


@contextmanager
def _flushing_denormals() -> Iterator[None]:
    """Treats denormal numbers as zero, since they slow a CPU greatly.

    The setting changes all of the thread's arithmetic, so it must not outlast training.
    """
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@_flushing_denormals()
def fit[Trained: (Network, Segmenter, Distillation)](
    network: Trained, recipe: Recipe, task: Task, checkpoint: Path, report: Callable[[int, int, float], None]
) -> Trained:
    """Trains the network, or goes on from the checkpoint, and returns it with the moving average of its weights."""
    network = network.train().to(DEVICE).to(memory_format=torch.channels_last)
    batches = Batches(recipe, task)
    steps = len(batches.sizes)
    average = ModelEmaV3(network, decay=1 - min(1, EMA_TIME_CONSTANTS / steps))
    optimiser = build_optimiser(recipe, network)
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

    loader = _loader(batches, range(first, steps))
    saved_at = time.monotonic()
    for step, batch in enumerate(loader, first + 1):
        for group in optimiser.param_groups:
            group["lr"] = recipe.learning_rate * _rate_factor(recipe.schedule, step / steps)
        with autocast():
            loss = network.loss(*(each.to(DEVICE, non_blocking=True) for each in batch))
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM)
        optimiser.step()
        optimiser.zero_grad()
        average.update(network)
        report(step, steps, loss.item())
        if step == steps or time.monotonic() - saved_at > SAVE_EVERY_SECONDS:
            save_whole({"step": step} | {name: part.state_dict() for name, part in parts.items()}, checkpoint)
            saved_at = time.monotonic()
    network.load_state_dict(average.module.state_dict())
    return network.eval()
