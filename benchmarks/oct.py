"""Trains the OCT recipes, or finds them trained, and compares them on the test split.

Usage: python -m benchmarks.oct WORK_FOLDER DATA_SET PLOT.png
"""

import sys
from pathlib import Path

from matplotlib.figure import Figure
from rich.progress import Progress

from okulo.cli.recipes import RECIPES
from okulo_training.examples import read_examples
from okulo_training.run import train
from okulo_training.trainer import Trainer


def main(work: Path, data_set: Path, plot: Path) -> None:
    trainer = Trainer(work, Progress(disable=True))
    examples, _ = trainer.split(read_examples(data_set))
    recipes = [recipe for recipe in RECIPES.values() if recipe.role == "oct"]
    results = {recipe.name: train(trainer, recipe, examples, work / recipe.name, "")[0] for recipe in recipes}
    classes = list(results["oct"]["classes"])
    print(f"| Recipe | Accuracy | Macro AUC | {' | '.join(classes)} | ms |\n|{'---|' * (len(classes) + 4)}")
    for name, figures in results.items():
        by_class = [" / ".join(f"{value or 0:.2f}" for value in each.values()) for each in figures["classes"].values()]
        cells = [f"`{name}`", f"{figures['accuracy']:.3f}", f"{figures['macro_auc']:.3f}", *by_class]
        print(f"| {' | '.join(cells)} | {figures['milliseconds']} |")

    figure = Figure((3.2 * len(classes), 3.3), layout="constrained")
    for axes, label in zip(figure.subplots(1, len(classes)), classes, strict=True):
        for name, figures in results.items():
            axes.plot(*figures["curves"][label], label=name)
        axes.set(title=label, xlabel="1 - specificity", ylabel="Sensitivity", xlim=(0, 0.3), ylim=(0.6, 1.005))
    axes.legend(fontsize="small")
    figure.savefig(plot, dpi=90)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:4]))
