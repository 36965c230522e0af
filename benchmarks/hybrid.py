"""Runs the hybrid paper's ten-fold comparison, selecting and tuning inside each fold. The test split takes no part.

Usage: python -m benchmarks.hybrid WORK_FOLDER DATA_SET
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from rich.progress import Progress
from sklearn.metrics import matthews_corrcoef, multilabel_confusion_matrix

from okulo.reporting.metrics import confusion, quadratic_kappa
from okulo_research.hybrid.classifier import Hybrid, Selection
from okulo_research.hybrid.training import features_of
from okulo_research.recipes import RECIPES
from okulo_training.assess import analyse_all
from okulo_training.examples import read_examples
from okulo_training.splits import folds
from okulo_training.trainer import Trainer
from okulo_vision.analyser import shared_analyser

COLUMNS = ("Accuracy", "Sensitivity", "Specificity", "Precision", "F1", "NPV", "FPR", "FNR", "FDR", "MCC", "Kappa")


def measures(truth: np.ndarray, predicted: np.ndarray) -> list[float]:
    """Scores predictions: accuracy, MCC and kappa over five stages, the rest by stage against the others, averaged."""
    tn, fp, fn, tp = multilabel_confusion_matrix(truth, predicted).reshape(-1, 4).T
    sensitivity = tp / (tp + fn)
    specificity = tn / (tn + fp)
    precision = tp / (tp + fp).clip(1)
    by_stage = (sensitivity, specificity, precision, 2 * tp / (2 * tp + fp + fn), tn / (tn + fn))
    by_stage_wrong = (1 - specificity, 1 - sensitivity, 1 - precision)
    overall = [matthews_corrcoef(truth, predicted), quadratic_kappa(confusion(truth, predicted)) or 0]
    return [float(np.mean(truth == predicted)), *(each.mean() for each in by_stage + by_stage_wrong), *overall]


def main(work: Path, data_set: Path) -> None:
    recipe = RECIPES["hybrid"]
    trainer = Trainer(work, Progress(disable=True))
    examples, groups = trainer.split(read_examples(data_set))
    pool = [each for each in examples if each.split != "test"]
    results = defaultdict(list)
    features, stages = features_of(trainer, recipe, pool)
    for fold in folds(examples, groups, 10):
        held = np.array([each.split == "test" for each in fold])
        model = Hybrid(recipe, Selection(features[~held], stages[~held]))
        known = (torch.tensor(features[~held]), torch.tensor(stages[~held]))
        model.learn(*known)
        dense, convolutional = model.chances(model.hidden(torch.tensor(features[held])))
        model.tune(*known)
        answers = {"Dense network alone": dense, "CNN alone": convolutional, "The pair, untuned": dense + convolutional}
        for name, chances in (answers | {"The pair, tuned": model(torch.tensor(features[held]))[2]}).items():
            results[name].append(measures(stages[held], chances.argmax(1).numpy()))

    test = [each for each in examples if each.split == "test"]
    said = [each.disease.grade if each.disease else 0 for each in analyse_all(shared_analyser(), test, "narrow")]
    truth = np.array([int(each.number("grade")) for each in test])
    results["The default model, on `test`"].append(measures(truth, np.array(said)))
    print(f"| | {' | '.join(COLUMNS)} |\n|{'---|' * (len(COLUMNS) + 1)}")
    for name, rows in results.items():
        print(f"| {name} | {' | '.join(f'{value:.3f}' for value in np.mean(rows, axis=0))} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
