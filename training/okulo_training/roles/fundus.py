"""Trains grading models and the quality gate."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor, nn

from okulo.common.errors import OperatorError
from okulo.reporting.metrics import Figures, Floats
from okulo_training import calibrate
from okulo_training.assess import analyse_all, assess
from okulo_training.examples import Example
from okulo_training.export import export, spread
from okulo_training.loop import DEVICE
from okulo_training.people import judge_people
from okulo_training.recipes import Recipe
from okulo_training.roles import Finished
from okulo_training.splits import Splits
from okulo_training.targets import MAP_TARGETS, grading_targets
from okulo_training.trainer import Trainer
from okulo_training.visit_thresholds import visit_thresholds
from okulo_vision.analyser import Analyser
from okulo_vision.bundle import Bundle
from okulo_vision.manifest import DEFAULT_MODEL
from okulo_vision.outputs import FINDINGS, REFERABLE, STAGE_OUTPUTS


class Calibrated(nn.Module):
    """Wraps a network as the served graph, which gives calibrated probabilities and the evidence map."""

    def __init__(self, network: nn.Module, recipe: Recipe, fits: Sequence[tuple[float, float]]) -> None:
        super().__init__()
        self.network = network
        self.fits = nn.Parameter(torch.tensor(fits).T)
        self.stages = sum(name in STAGE_OUTPUTS for name in recipe.outputs)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        logits, evidence, _ = self.network(pixels)
        columns = list(torch.sigmoid(logits * self.fits[0] + self.fits[1]).unbind(1))
        # A worse stage can't be likelier than a milder one that it implies.
        for stage in range(1, self.stages):
            columns[stage] = torch.minimum(columns[stage], columns[stage - 1])
        return torch.stack(columns, 1), evidence


def train(trainer: Trainer, recipe: Recipe, data: Splits) -> Finished:
    network = trainer.classifier(recipe, data.train)
    task = trainer.task_for(recipe, data.train)
    rows = []
    truths = []
    for example in trainer.progress.track(data.val, description="Calibrating"):
        sample = task.plain(example, recipe.size)
        with torch.no_grad():
            rows.append(network(torch.tensor(sample.image[None], device=DEVICE))[0][0].tolist())
        truths.append([sample.targets.get(name, math.nan) for name in recipe.outputs])
    fits, thresholds = set_on_validation(recipe, np.array(rows), np.array(truths), data.val)
    images = [task.plain(example, recipe.size).image for example in spread(data.val)]
    manifest, weights = export(Calibrated(network, recipe, fits), recipe, thresholds, images)
    if recipe.role == "grader":
        manifest = replace(
            manifest, thresholds=manifest.thresholds | _for_visits(trainer, Bundle(manifest, weights), data.val)
        )
    return manifest, weights, measure(trainer, Bundle(manifest, weights), data.test)


def _for_visits(trainer: Trainer, bundle: Bundle, examples: Sequence[Example]) -> dict[str, float]:
    """Sets how a visit's score is calibrated and cut, from the served pipeline's results."""
    analyser = Analyser(Bundle.named("gate", "gate"), bundle)
    analyses = trainer.progress.track(analyse_all(analyser, examples), len(examples), description="Judging visits")
    return visit_thresholds(judge_people(examples, analyses, bundle.manifest.thresholds))


def set_on_validation(
    recipe: Recipe, rows: np.ndarray, truths: np.ndarray, examples: Sequence[Example]
) -> tuple[list[tuple[float, float]], dict[str, float]]:
    """Returns each output's Platt scale and shift, and the thresholds."""
    sources = [example.source for example in examples]
    logits = {
        name: calibrate.Column.known(values, truth, sources)
        for name, values, truth in zip(recipe.outputs, rows.T, truths.T, strict=True)
    }
    if recipe.role == "grader" and not logits["any"].has_both:
        raise OperatorError("The val split needs both healthy and diseased eyes, to set thresholds on.")
    fits = {name: calibrate.platt(column) for name, column in logits.items()}
    columns = {name: calibrate.calibrated(column, fits[name]) for name, column in logits.items()}
    if recipe.role == "gate":
        return list(fits.values()), calibrate.gate_thresholds(columns)
    scales, shifts = np.transpose(list(fits.values()))
    chances = dict(zip(recipe.outputs, expit(rows * scales + shifts).T, strict=True))
    return list(fits.values()), _with_few_false_alarms(calibrate.grading_thresholds(columns), chances, examples)


def _with_few_false_alarms(
    thresholds: dict[str, float], chances: Mapping[str, Floats], examples: Sequence[Example]
) -> dict[str, float]:
    """Raises the thresholds of the outputs that few sets label, by how they behave on the eyes of all sets."""
    is_healthy = [
        each.number("grade") == 0 and not any(each.number(name) == 1 for name in FINDINGS) for each in examples
    ]
    is_moderate_without_maculopathy = [
        each.number("grade") == REFERABLE and grading_targets(each).get("centre_oedema", 1) <= MAP_TARGETS[0]
        for each in examples
    ]
    innocent = dict.fromkeys(FINDINGS, (is_healthy, calibrate.FALSE_FINDINGS))
    innocent["centre_oedema"] = (is_moderate_without_maculopathy, calibrate.FALSELY_URGENT)
    return thresholds | {
        name: calibrate.sparing(thresholds[name], chances[name][chosen], share)
        for name, (chosen, share) in innocent.items()
        if name in thresholds
    }


def measure(
    trainer: Trainer, bundle: Bundle, examples: Sequence[Example], condition: str | None = None
) -> list[Figures]:
    """Scores a new gate or grading model on each source, beside the shipped bundle of the other kind."""
    is_gate = bundle.manifest.role == "gate"
    other = Bundle.named(DEFAULT_MODEL if is_gate else "gate", None)
    analyser = Analyser(bundle, other) if is_gate else Analyser(other, bundle)
    results = []
    for source, group in groupby(examples, lambda example: example.source):
        chosen = list(group)
        analyses = trainer.progress.track(
            analyse_all(analyser, chosen, condition), len(chosen), description=f"Testing {source}"
        )
        results.append(assess(chosen, list(analyses), analyser.grading_model.manifest.thresholds)[0])
    return [
        figures
        for figures in results
        if figures["gate"] and (figures["by_person"] or figures["triage"] or figures["auc"] or is_gate)
    ]
