"""Runs `okulo train`, which makes a bundle from a recipe and labelled images."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from statistics import mean, stdev
from typing import TYPE_CHECKING

import platformdirs
from rich.console import Console
from rich.progress import Progress

from okulo.cli.commands.evaluate import print_figures
from okulo.cli.recipes import find_recipe, own_method
from okulo.common.errors import OperatorError
from okulo_training.examples import add_labels, read_examples
from okulo_training.recipes import adjust_recipe

if TYPE_CHECKING:
    from okulo_training.trainer import Trainer

# Without these, glibc hands each large tensor back to the system and faults it in again, which halves the speed.
ALLOCATOR = {
    "MALLOC_MMAP_THRESHOLD_": "4000000000",
    "MALLOC_TRIM_THRESHOLD_": "8000000000",
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
    "OMP_WAIT_POLICY": "passive",
}


def require_train_extra() -> None:
    if not all(map(find_spec, ("torch", "timm", "onnxscript", "sklearn", "optuna", "mahotas", "pywt"))):
        raise OperatorError('This needs the train extra. In the Okulo folder, run: pip install ".[train]"')


@contextmanager
def trainer_for(options: Namespace) -> Iterator[Trainer]:
    """Gives a trainer with a progress bar. On Linux it first restarts the command with `ALLOCATOR` set."""
    require_train_extra()
    if sys.platform == "linux" and not ALLOCATOR.keys() <= os.environ.keys():
        os.execve(sys.executable, [sys.executable, "-m", "okulo", *sys.argv[1:]], ALLOCATOR | os.environ)  # noqa: S606
    from okulo_training.trainer import Trainer

    with Progress(console=Console(stderr=True, log_path=False), transient=True) as progress:
        yield Trainer(options.work or platformdirs.user_cache_path("okulo"), progress)


def run(options: Namespace) -> int:
    require_train_extra()
    settings = {name: getattr(options, name) for name in ("learning_rate", "head_width", "dropout")}
    recipe = adjust_recipe(find_recipe(options.recipe), options.images, options.enhancement, **settings)
    examples = [example for path in options.data_sets for example in read_examples(path)]
    for table in options.labels:
        examples = add_labels(examples, table)
    try:
        notes = options.notes.read_text("utf-8") if options.notes else ""
        options.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OperatorError(f"{error.filename}: {error.strerror}.") from error
    with trainer_for(options) as trainer:
        from okulo_training.run import train
        from okulo_training.splits import folds

        method = own_method(recipe)
        examples, groups = trainer.split(examples)
        if options.folds:
            results = [
                figures | {"name": f"{figures['name']}, fold {number}"}
                for number, fold in enumerate(folds(examples, groups, options.folds), 1)
                for figures in train(trainer, recipe, fold, options.out / f"fold-{number}", notes, method)
            ]
        else:
            results = train(trainer, recipe, examples, options.out, notes, method)
    for figures in results:
        print_figures(figures, jsonl=options.jsonl)
    kappas = [float(figures["qwk"]) for figures in results if figures.get("qwk") is not None]
    if options.folds and len(kappas) > 1:
        print(f"Kappa over the folds: mean {mean(kappas):.3f}, deviation {stdev(kappas):.3f}.", file=sys.stderr)
    print(f"Written to {options.out}.", file=sys.stderr)
    return 0
