from dataclasses import replace

import pytest
from rich.progress import Progress

from okulo.cli.recipes import RECIPES, own_search_space
from okulo_training.examples import read_examples
from okulo_training.recipes import Phase, adjust_recipe, with_settings
from okulo_training.search.study import search
from okulo_training.splits import Splits
from okulo_training.trainer import Trainer


@pytest.mark.parametrize(
    ("name", "source", "count"),
    [
        ("lesions", "idrid-lesions", 3),
        ("landmarks", "idrid", 3),
        ("hybrid", "aptos", 60),
        ("paper-oct-ensemble", "oct", 12),
    ],
)
def test_every_kind_of_recipe_is_searched_and_its_settings_matter(shared_data, tmp_path, name, source, count):
    recipe = replace(RECIPES[name], members=RECIPES[name].members[:2])
    recipe = with_settings(recipe, phases=(Phase(64, 16),), served_size=128)
    examples = read_examples(shared_data / source)
    chosen = examples[:: len(examples) // count][:count]
    data = Splits.of([replace(each, split="train" if at % 3 else "val") for at, each in enumerate(chosen)])
    study = search(Trainer(tmp_path, Progress(disable=True)), recipe, data, 2, own_search_space(recipe))
    assert len({trial.value for trial in study.trials if trial.value > 0}) == 2
    assert set(study.best_params) == {"learning_rate", "head_width", "dropout"}


def test_settings_reach_every_network_of_an_ensemble():
    members = adjust_recipe(RECIPES["paper-oct-ensemble"], head_width=1024, dropout=None).members
    assert {each.head_width for each in members} == {1024}
    assert len({each.dropout for each in members}) > 1
