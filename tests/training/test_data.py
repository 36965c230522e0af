from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from okulo.common.errors import OperatorError
from okulo_training import splits
from okulo_training.cache import SquareCache
from okulo_training.examples import Example, read_examples
from okulo_training.grading_task import is_labelled
from okulo_training.targets import gate_targets


def lay_out(folder, table, text, *files):
    for name in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    if table:
        (folder / table).write_text(text, "utf-8")


@pytest.mark.parametrize(
    "layout",
    [
        ("train.csv", "id_code,diagnosis\na,0\nb,4\n", "train_images/a.png", "train_images/b.png"),
        ("trainLabels.csv", "image,level\na,0\nb,4\n", "train/a.jpeg", "train/b.jpeg"),
        ("labels.csv", "\ufeffFile;Grade\nphotos\\a.jpg;No DR\nB.JPG;PDR\n", "photos/a.jpg", "photos/b.jpg"),
        (None, None, "No_DR/a.png", "Proliferate_DR/b.png", "No_DR/Thumbs.db"),
    ],
    ids=["aptos", "eyepacs", "spreadsheet", "class folders"],
)
def test_each_layout_gives_the_same_examples(tmp_path, layout):
    lay_out(tmp_path, *layout)
    assert [(each.path.stem, each.number("grade")) for each in read_examples(tmp_path)] == [("a", 0), ("b", 4)]


def test_a_folder_of_other_pictures_teaches_the_gate_and_no_grading_model(tmp_path):
    lay_out(tmp_path, None, None, "test/Not-Eyes/selfie.jpg", "test/0/eye.jpg")
    eye, selfie = read_examples(tmp_path)
    assert (gate_targets(eye)["fundus"], gate_targets(selfie), selfie.split) == (1, {"fundus": 0, "oct": 0}, "test")
    assert (is_labelled(eye), is_labelled(selfie)) == (True, False)


def test_two_eyes_named_as_eyepacs_names_them_are_one_patient(tmp_path):
    lay_out(tmp_path, None, None, "0/10_left.jpg", "2/10_right.jpg", "2/11_left.jpg")
    assert [each.patient for each in read_examples(tmp_path)] == ["10", "10", "11"]


def test_an_unknown_label_is_not_zero_and_a_missing_image_names_its_line(tmp_path):
    lay_out(tmp_path, "labels.csv", "file,grade\na.jpg,\n", "a.jpg")
    assert np.isnan(read_examples(tmp_path)[0].number("grade"))
    lay_out(tmp_path, "labels.csv", "file,grade\na.jpg,0\nb.jpg,1\n")
    with pytest.raises(OperatorError, match="line 3: no images"):
        read_examples(tmp_path)


def people(count):
    examples = [Example(Path(f"{n}"), "s", "", str(n // 2), {"grade": str(n // 2 % 2)}) for n in range(2 * count)]
    return examples, splits.group_people(examples, np.eye(len(examples), dtype=np.float32))


def assert_no_patient_crosses(examples):
    seen = defaultdict(set)
    for example in examples:
        seen[example.patient].add(example.split)
    assert {len(each) for each in seen.values()} == {1}
    assert {example.split for example in examples} == {"train", "val", "test"}


def test_splits_and_folds_are_by_patient_and_leave_test_alone():
    examples, groups = people(70)
    examples = list(splits.assign_splits(examples, groups).values())
    assert_no_patient_crosses(examples)
    tested = Counter()
    for fold in splits.folds(examples, groups, 3):
        assert_no_patient_crosses(fold)
        tested.update(example.path for example in fold if example.split == "test")
    assert tested == Counter(example.path for example in examples if example.split != "test")


def test_a_resized_copy_of_a_test_image_is_left_out_of_training(shared_data, tmp_path):
    real = read_examples(shared_data / "deepdrid")[::40]
    original = next(example for example in real if example.split == "test")
    Image.open(original.path).resize((380, 380)).save(tmp_path / "copy.jpg", quality=70)
    examples = [*real, replace(original, path=tmp_path / "copy.jpg", split="train", patient="someone else")]
    prints = np.array([splits.fingerprint(SquareCache(tmp_path).load(example.path)) for example in examples])
    assert list(splits.assign_splits(examples, splits.group_people(examples, prints)).values()) == real
