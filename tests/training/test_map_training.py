from dataclasses import replace

import pytest
from rich.progress import Progress

from okulo_training.examples import read_examples
from okulo_training.recipes import RECIPES, Phase
from okulo_training.run import train
from okulo_training.trainer import Trainer


@pytest.mark.parametrize(("name", "source"), [("lesions", "idrid-lesions"), ("landmarks", "idrid")])
def test_a_map_recipe_trains_exports_and_is_measured(shared_data, tmp_path, name, source):
    recipe = replace(RECIPES[name], phases=(Phase(64, 8),), batch=4, served_size=128)
    examples = [
        replace(each, split=split)
        for each, split in zip(read_examples(shared_data / source), ["train"] * 2 + ["val", "test"], strict=False)
    ]
    [figures] = train(Trainer(tmp_path, Progress(disable=True)), recipe, examples, tmp_path / "bundle", "")
    assert figures["n"] == 1
    assert ("precision-recall" if name == "lesions" else "half a disc") in (tmp_path / "bundle" / "card.md").read_text()
