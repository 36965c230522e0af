"""One training run, from a user's data to a checked bundle."""

import hashlib
import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import groupby
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from rich.progress import Progress

from okulo.errors import OperatorError
from okulo.reporting.metrics import Figures
from okulo_training import calibrate, splits
from okulo_training.assess import analyse_all, assess
from okulo_training.cache import SquareCache
from okulo_training.card import write_card
from okulo_training.examples import Example
from okulo_training.export import Calibrated, export
from okulo_training.gate_task import GateTask
from okulo_training.grading_task import GradingTask
from okulo_training.loop import DEVICE, fit
from okulo_training.network import Network
from okulo_training.recipes import RECIPES, Recipe
from okulo_training.task import Task
from okulo_worker.vision.analyser import Analyser
from okulo_worker.vision.bundle import Bundle
from okulo_worker.vision.manifest import DEFAULT_GRADER, Manifest
from okulo_worker.vision.outputs import FINDINGS
from okulo_worker.vision.photo import UnreadableImageError

IMAGES_TO_CHECK_EXPORT = 24


@dataclass(frozen=True)
class Run:
    recipe: Recipe
    work: Path
    notes: str
    progress: Progress

    @property
    def cache(self) -> SquareCache:
        return SquareCache(self.work / "cache")

    def split(self, examples: Sequence[Example]) -> tuple[list[Example], NDArray[np.int_]]:
        fingerprints, cache = [], self.cache
        for example in self.progress.track(examples, description="Preparing images"):
            try:
                fingerprints.append(splits.fingerprint(cache.load(example.path)))
            except UnreadableImageError as error:
                raise OperatorError(f"{example.path}: {error}") from error
        groups = splits.group_people(examples, np.array(fingerprints))
        kept = splits.assign_splits(examples, groups)
        for index in sorted(set(range(len(examples))) - set(kept)):
            self.progress.console.out(f"Left out {examples[index].path}: its patient or a copy is in another split.")
        return list(kept.values()), groups[list(kept)]

    def train(self, examples: Sequence[Example], folder: Path) -> list[Figures]:
        training, validation, test = ([each for each in examples if each.split == s] for s in splits.PRECEDENCE[::-1])
        if not training or not validation:
            raise OperatorError("Training needs images in both the train and val splits.")
        recipe = self.recipe
        network, task = self._fit(training)
        manifest, weights = self._calibrate_and_export(network, task, validation)
        results = self._test(Bundle(manifest, weights), test)
        # Nothing is tuned here: a finding is only withheld when its test figure doesn't bear it out.
        weak = {name for each in results for name in FINDINGS if each["auc"].get(name, 1) < calibrate.LEAST_FINDING_AUC}
        manifest = replace(manifest, thresholds={k: v for k, v in manifest.thresholds.items() if k not in weak})
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "model.onnx").write_bytes(weights)
        (folder / "manifest.json").write_text(json.dumps(asdict(manifest), indent=2) + "\n")
        (folder / "card.md").write_text(write_card(manifest, recipe, examples, results, self.notes), "utf-8")
        return results

    def _fit(self, training: Sequence[Example]) -> tuple[Network, Task]:
        recipe = self.recipe
        start = replace(self, recipe=RECIPES[recipe.starts_from])._fit(training)[0] if recipe.starts_from else None  # noqa: SLF001
        task = GateTask(training, self.cache) if recipe.role == "gate" else GradingTask(recipe, training, self.cache)
        bar = self.progress.add_task("Training")

        def report(step: int, steps: int, loss: float) -> None:
            self.progress.update(bar, completed=step, total=steps, description=f"Training, loss {loss:.2f}")
            if not self.progress.console.is_terminal and step % 100 == 0:
                self.progress.console.log(f"Step {step} of {steps}")

        return fit(recipe, task, self.checkpoint(training), report, start), task

    def checkpoint(self, training: Sequence[Example]) -> Path:
        """Named by recipe and data, so that only the same run resumes from it."""
        described = repr([self.recipe.choices, [(each.source, each.path.name, each.labels) for each in training]])
        return self.work / f"{self.recipe.name}-{hashlib.sha256(described.encode()).hexdigest()[:12]}.pt"

    @torch.no_grad()
    def _calibrate_and_export(
        self, network: Network, task: Task, examples: Sequence[Example]
    ) -> tuple[Manifest, bytes]:
        rows, truths, images = [], [], []
        for index, example in enumerate(self.progress.track(examples, description="Calibrating")):
            sample = task.plain(example, self.recipe.size)
            rows.append(network(torch.tensor(sample.image[None], device=DEVICE))[0][0].tolist())
            truths.append([sample.targets.get(name, math.nan) for name in self.recipe.outputs])
            if index % math.ceil(len(examples) / IMAGES_TO_CHECK_EXPORT) == 0:
                images.append(sample.image)
        sources = [example.source for example in examples]
        logits = {
            name: calibrate.Column.known(values, truth, sources)
            for name, values, truth in zip(self.recipe.outputs, np.array(rows).T, np.array(truths).T, strict=True)
        }
        if self.recipe.role == "grader" and not logits["any"].has_both:
            raise OperatorError("The val split needs both healthy and diseased eyes, to set thresholds on.")
        fits = {name: calibrate.platt(column) for name, column in logits.items()}
        columns = {name: calibrate.calibrated(column, fits[name]) for name, column in logits.items()}
        choose = calibrate.gate_thresholds if self.recipe.role == "gate" else calibrate.grader_thresholds
        return export(Calibrated(network, self.recipe, list(fits.values())), self.recipe, choose(columns), images)

    def _test(self, bundle: Bundle, examples: Sequence[Example]) -> list[Figures]:
        if self.recipe.role == "gate":
            analyser = Analyser(bundle, Bundle.named(DEFAULT_GRADER, "grader"))
        else:
            analyser = Analyser(Bundle.named("gate", "gate"), bundle)
        results = []
        for source, group in groupby(examples, lambda example: example.source):
            chosen = list(group)
            analyses = self.progress.track(analyse_all(analyser, chosen), len(chosen), description=f"Testing {source}")
            results.append(assess(chosen, list(analyses))[0])
        return [figures for figures in results if figures["gate"] and ("qwk" in figures or self.recipe.role == "gate")]
