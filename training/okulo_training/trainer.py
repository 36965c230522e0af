"""Manages the work folder of a run: its prepared images, its checkpoints, and its progress."""

import hashlib
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from rich.progress import Progress

from okulo.common.errors import OperatorError
from okulo_training import splits
from okulo_training.cache import SquareCache
from okulo_training.distillation import Distillation
from okulo_training.examples import Example
from okulo_training.gate_task import GateTask
from okulo_training.grading_task import GradingTask
from okulo_training.loop import DEVICE, fit, save_whole
from okulo_training.network import Network
from okulo_training.recipes import Recipe, starting_recipe, teacher_recipes
from okulo_training.scan_task import ScanTask
from okulo_training.segmenter import Segmenter
from okulo_training.task import ClassifierTask, Task
from okulo_vision.photo import UnreadableImageError


@dataclass(frozen=True)
class Trainer:
    """Splits data and fits networks, keeping in its folder whatever a later run can resume from."""

    folder: Path
    progress: Progress

    @property
    def cache(self) -> SquareCache:
        return SquareCache(self.folder / "cache")

    def split(self, examples: Sequence[Example]) -> tuple[list[Example], NDArray[np.int_]]:
        """Returns the examples that are kept, each with its split, and the number of each one's patient group."""
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            prepared = pool.map(self._fingerprint, examples)
            fingerprints = list(self.progress.track(prepared, len(examples), description="Preparing images"))
        groups = splits.group_people(examples, np.array(fingerprints))
        kept = splits.assign_splits(examples, groups)
        for index in sorted(set(range(len(examples))) - set(kept)):
            self.progress.console.out(f"Left out {examples[index].path}: its patient or a copy is in another split.")
        return list(kept.values()), groups[list(kept)]

    def _fingerprint(self, example: Example) -> NDArray[np.float32]:
        try:
            return splits.fingerprint(self.cache.load(example.path))
        except UnreadableImageError as error:
            raise OperatorError(f"{example.path}: {error}") from error

    def path_for(self, recipe: Recipe, training: Sequence[Example], suffix: str = ".pt") -> Path:
        """Names a work file by recipe and data, so that only the same run resumes from it."""
        described = repr([recipe.choices, [(each.source, each.path.name, each.labels) for each in training]])
        return self.folder / f"{recipe.name}-{hashlib.sha256(described.encode()).hexdigest()[:12]}{suffix}"

    def task_for(self, recipe: Recipe, training: Sequence[Example]) -> ClassifierTask:
        if recipe.role == "oct":
            return ScanTask(recipe, training)
        return GateTask(training, self.cache) if recipe.role == "gate" else GradingTask(recipe, training, self.cache)

    def classifier(self, recipe: Recipe, training: Sequence[Example]) -> Network:
        """Trains a classifier, or loads the one that an earlier run finished, which needs none of its teachers."""
        finished = self.path_for(recipe, training, ".weights")
        if not finished.exists():
            save_whole(self._train_classifier(recipe, training).state_dict(), finished)
        network = Network(recipe, pretrained=False)
        network.load_state_dict(torch.load(finished, map_location="cpu"))
        return network.to(DEVICE).to(memory_format=torch.channels_last).eval()

    def _train_classifier(self, recipe: Recipe, training: Sequence[Example]) -> Network:
        """Trains a classifier. One that goes on from another recipe is averaged with that recipe's network."""
        task = self.task_for(recipe, training)
        teachers = [self.classifier(each, training) for each in teacher_recipes(recipe)]
        torch.manual_seed(0)
        fresh = not self.path_for(recipe, training).exists()
        if teachers:
            return self.fit(Distillation(Network(recipe, pretrained=fresh), teachers), recipe, task, training).student
        if not recipe.starts_from:
            return self.fit(Network(recipe, pretrained=fresh), recipe, task, training)
        earlier = self.classifier(starting_recipe(recipe), training)
        network = self.fit(deepcopy(earlier), recipe, task, training)
        for own, other in zip(network.state_dict().values(), earlier.state_dict().values(), strict=True):
            if own.is_floating_point():
                own.lerp_(other, 0.5)
        return network

    def fit[Trained: (Network, Segmenter, Distillation)](
        self, network: Trained, recipe: Recipe, task: Task, training: Sequence[Example]
    ) -> Trained:
        bar = self.progress.add_task("Training")

        def report(step: int, steps: int, loss: float) -> None:
            self.progress.update(bar, completed=step, total=steps, description=f"Training, loss {loss:.2f}")
            if not self.progress.console.is_terminal and step % 100 == 0:
                self.progress.console.log(f"Step {step} of {steps}, loss {loss:.2f}")

        return fit(network, recipe, task, self.path_for(recipe, training), report)
