import os
import sys
from argparse import Namespace
from importlib.util import find_spec
from statistics import mean, stdev

import platformdirs
from rich.console import Console
from rich.progress import Progress

from okulo.errors import OperatorError
from okulo.project.commands.evaluate import print_figures
from okulo_training.examples import read_examples
from okulo_training.recipes import choose_recipe

# Without these, glibc hands each large tensor back to the system and faults it in again, which halves the speed.
ALLOCATOR = {
    "MALLOC_MMAP_THRESHOLD_": "4000000000",
    "MALLOC_TRIM_THRESHOLD_": "8000000000",
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
    "OMP_WAIT_POLICY": "passive",
}


def run(options: Namespace) -> int:
    if not all(map(find_spec, ("torch", "timm", "onnxscript", "sklearn"))):
        raise OperatorError('Training needs the train extra. In the Okulo folder, run: pip install ".[train]"')
    if sys.platform == "linux" and not ALLOCATOR.keys() <= os.environ.keys():
        os.execve(sys.executable, [sys.executable, "-m", "okulo", *sys.argv[1:]], ALLOCATOR | os.environ)  # noqa: S606
    recipe = choose_recipe(options.recipe, options.images, options.enhancement)
    examples = [example for path in options.data_sets for example in read_examples(path)]
    try:
        notes = options.notes.read_text("utf-8") if options.notes else ""
        options.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OperatorError(f"{error.filename}: {error.strerror}.") from error
    from okulo_training.run import Run
    from okulo_training.splits import folds

    with Progress(console=Console(stderr=True, log_path=False), transient=True) as progress:
        job = Run(recipe, options.work or platformdirs.user_cache_path("okulo"), notes, progress)
        examples, groups = job.split(examples)
        if options.folds:
            results = [
                figures | {"name": f"{figures['name']}, fold {number}"}
                for number, fold in enumerate(folds(examples, groups, options.folds), 1)
                for figures in job.train(fold, options.out / f"fold-{number}")
            ]
        else:
            results = job.train(examples, options.out)
    for figures in results:
        print_figures(figures, jsonl=options.jsonl)
    kappas = [float(figures["qwk"]) for figures in results if figures.get("qwk") is not None]
    if options.folds and len(kappas) > 1:
        print(f"Kappa over the folds: mean {mean(kappas):.3f}, deviation {stdev(kappas):.3f}.", file=sys.stderr)
    print(f"Written to {options.out}.", file=sys.stderr)
    return 0
