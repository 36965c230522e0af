"""Trains OCT classifiers, alone or as an ensemble."""

from dataclasses import replace
from itertools import groupby

from okulo_training.export import export, spread
from okulo_training.recipes import Recipe, with_settings
from okulo_training.roles import Finished
from okulo_training.scan_figures import scan_figures
from okulo_training.scan_model import ScanModel, calibrate_scans
from okulo_training.scan_task import ScanTask, classes_of
from okulo_training.splits import Splits
from okulo_training.trainer import Trainer
from okulo_vision.bundle import Bundle


def train(trainer: Trainer, recipe: Recipe, data: Splits) -> Finished:
    recipe = with_settings(recipe, outputs=classes_of(data.train), phases=recipe.phases)
    model = ScanModel([trainer.classifier(each, data.train) for each in recipe.members or [recipe]]).cpu().eval()
    task = ScanTask(recipe, data.train)
    known = [each for each in data.val if each.labels.get("label") in recipe.outputs]
    thresholds = calibrate_scans(model, task, known)
    images = [task.plain(example, recipe.size).image for example in spread(known)]
    manifest, weights = export(model, replace(recipe, outputs=(*recipe.outputs, "familiar")), thresholds, images)
    bundle = Bundle(manifest, weights)
    by_source = groupby(data.test, lambda example: example.source)
    return manifest, weights, [scan_figures(bundle, list(scans)) for _, scans in by_source]
