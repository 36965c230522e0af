"""Runs `okulo search`, which looks for a recipe's best settings."""

import json
from argparse import Namespace

from okulo.cli.commands.train import trainer_for
from okulo.cli.recipes import find_recipe, own_search_space
from okulo_training.examples import read_examples


def run(options: Namespace) -> int:
    recipe = find_recipe(options.recipe)
    with trainer_for(options) as trainer:
        from okulo_training.search.study import search
        from okulo_training.splits import Splits

        examples, _ = trainer.split([example for path in options.data_sets for example in read_examples(path)])
        study = search(trainer, recipe, Splits.of(examples), options.trials, own_search_space(recipe))
    if options.jsonl:
        print(json.dumps(study.best_params | {"validation_loss": study.best_value, "trials": len(study.trials)}))
    else:
        chosen = " ".join(f"--{name.replace('_', '-')} {value:.4g}" for name, value in study.best_params.items())
        print(f"The best of {len(study.trials)} trials has a validation loss of {study.best_value:.3f}. Train it with:")
        print(f"okulo train {recipe.name} ... {chosen}")
    return 0
