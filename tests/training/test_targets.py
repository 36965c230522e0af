import numpy as np
import pytest

from okulo.common.errors import OperatorError
from okulo_training import spoiling
from okulo_training.cache import SquareCache, at_size
from okulo_training.examples import Example, add_labels
from okulo_training.grading_task import GradingTask
from okulo_training.lesions import outlined_kinds
from okulo_training.loop import Batches
from okulo_training.recipes import RECIPES
from okulo_training.targets import gate_targets, grading_targets
from okulo_training.task import Sample
from tests.images import RETINA

LANDMARKS = np.array([[0.2, 0.5], [0.55, 0.5]])


def example(**labels):
    return Example(RETINA, "clinic", "", "a", labels)


def test_added_labels_fill_gaps_and_never_overrule_a_reader(tmp_path):
    table = tmp_path / "more.csv"
    table.write_text(f"source,file,split,grade,quality\nclinic,{RETINA.name},test,0,Reject\n")
    [filled] = add_labels([example(grade="3", quality="")], table)
    assert (filled.labels["grade"], filled.labels["quality"], filled.split) == ("3", "reject", "test")
    table.write_text(f"source,file,quality\nelsewhere,{RETINA.name},good\n")
    with pytest.raises(OperatorError, match="names none of these images"):
        add_labels([example()], table)


@pytest.mark.parametrize(
    ("labels", "oedema", "centre"),
    [
        ({"grade": "2", "exudate_to_fovea": "0.3"}, 0.8, 0.8),
        ({"grade": "2", "exudate_to_fovea": "2"}, 0.8, 0.02),
        ({"grade": "2", "exudate_to_fovea": "99"}, 0.02, 0.02),
        ({"grade": "2", "exudate_to_fovea": "0.3", "dme_risk": "1"}, 1, 0),
        ({"grade": "1", "exudate_to_fovea": "0.3"}, 0, 0),
        ({"exudates": "0"}, 0, 0),
    ],
)
def test_the_lesion_map_labels_oedema_only_where_readers_have_not(labels, oedema, centre):
    targets = grading_targets(example(**labels))
    assert (targets["oedema"], targets["centre_oedema"]) == (oedema, centre)


def test_nothing_is_calibrated_or_reported_on_the_lesion_maps_labels():
    assert "centre_oedema" not in grading_targets(example(grade="2", exudate_to_fovea="0.3"), infer=False)


def test_a_kind_of_lesion_that_nobody_outlined_is_unknown_and_not_absent(tmp_path):
    kinds = outlined_kinds(example(outlined="microaneurysm"))
    recipe = RECIPES["trial"]
    task = GradingTask(recipe, [example(grade="2")], SquareCache(tmp_path))
    blank = np.zeros((recipe.size, recipe.size, 4), np.uint8)
    task.draw = lambda *_: Sample(blank, {}, blank, kinds)
    cells = Batches(recipe, task)[0][2]
    assert cells.isnan().all(dim=(0, 2, 3)).tolist() == [False, True, True, True]


def test_an_inverted_picture_keeps_the_side_that_it_was_labelled_with():
    assert gate_targets(example(eye="right", disc_x="0.2", fovea_x="0.5"))["left_eye"] == 0
    assert gate_targets(example(disc_x="0.2", fovea_x="0.5"))["left_eye"] == 1


def test_glare_that_washes_out_the_macula_is_never_taught_as_gradable(tmp_path):
    rgb, _ = at_size(SquareCache(tmp_path).load(RETINA), 96)
    rng = np.random.default_rng(0)
    washed_out = []
    for _ in range(300):
        spoilt, targets = spoiling.spoil(rgb, LANDMARKS, rng)
        if targets["glare"] and spoilt[43:53, 48:58, 2].mean() > rgb[43:53, 48:58, 2].mean() + 110:
            washed_out.append(targets["gradable"])
    assert len(washed_out) > 20
    assert max(washed_out) < 0.5
