import csv

import numpy as np
import pytest
from PIL import Image

from okulo_training.examples import read_examples
from okulo_training.explain import Explainer
from okulo_training.lesions import mask_paths
from okulo_vision.bundle import Bundle
from okulo_vision.decode import decode
from okulo_vision.enhance import enhance
from okulo_vision.field import find_field
from okulo_vision.manifest import SHIPPED, read_bundle
from okulo_vision.scan import prepare_scan
from tests.deployment import json_lines, okulo

# The paper's classes, put on the public scans only to show that nothing depends on the names.
RENAMED = {"normal": "Normal", "dme": "Macular oedema", "cnv": "Glaucoma", "drusen": "Posterior vitreous detachment"}


def test_the_papers_four_classes_are_searched_trained_and_named_unchanged(shared_data, tmp_path):
    examples = read_examples(shared_data / "oct")[::50]
    with (tmp_path / "labels.csv").open("w", newline="") as file:
        rows = [
            (each.path, RENAMED[each.labels["label"]], "val" if at % 3 == 0 else "train")
            for at, each in enumerate(examples)
        ]
        csv.writer(file).writerows([("file", "label", "split"), *rows])
    common = ["paper-oct-mobilenet", tmp_path / "labels.csv", "--work", tmp_path / "work", "--jsonl"]

    first, resumed = (json_lines(okulo("search", *common, "--trials", trials))[0] for trials in (6, 7))
    assert (first["trials"], resumed["trials"]) == (6, 7)
    assert resumed["validation_loss"] <= first["validation_loss"]
    found = [f"--{name.replace('_', '-')}={resumed[name]}" for name in ("learning_rate", "head_width", "dropout")]
    json_lines(okulo("train", *common, *found, "--images", 16, "--out", tmp_path / "bundle"))

    names = ["normal", "glaucoma", "macular oedema", "posterior vitreous detachment"]
    assert read_bundle(tmp_path / "bundle")[0].outputs == [*names, "familiar"]
    [row] = json_lines(okulo("analyse", examples[0].path, "--oct", tmp_path / "bundle", "--jsonl"))
    assert row["oct_label"] in names
    [scored] = json_lines(
        okulo("evaluate", tmp_path / "labels.csv", "--bundle", tmp_path / "bundle", "--split=val", "--jsonl")
    )
    assert list(scored["classes"]) == names
    explained = okulo(
        "explain", examples[0].path, "--bundle", tmp_path / "bundle", "--output", "glaucoma", "--out", tmp_path / "maps"
    )
    assert ": glaucoma " in explained.stdout
    assert Image.open(*(tmp_path / "maps").iterdir()).size == (3 * 224, 224)


@pytest.mark.parametrize("name", ["gate", "mobilenet", "densenet", "oct"])
def test_explanations_run_the_same_network_as_is_served(shared_data, name):
    manifest, weights = read_bundle(SHIPPED / name)
    rgb = decode(read_examples(shared_data / ("oct" if name == "oct" else "odir"))[0].path.read_bytes()).rgb
    prepared = (
        prepare_scan(rgb, manifest.size) if name == "oct" else enhance(*find_field(rgb).square(rgb, manifest.size), ())
    )
    output, chance, cam, saliency = Explainer(manifest, weights).maps(prepared, None)
    assert chance == pytest.approx(
        Bundle(manifest, weights, exact=True).predict_prepared(prepared).probabilities[output], abs=0.001
    )
    assert (len(cam), len(saliency), saliency.max() > 0) == (manifest.size // 32, manifest.size, True)


def test_saliency_is_stronger_on_lesions_than_off_them(shared_data):
    path = shared_data / "idrid-lesions" / "images" / "IDRiD_01.webp"
    rgb = decode(path.read_bytes()).rgb
    field = find_field(rgb)
    outlines = np.max([decode(each.read_bytes()).rgb[..., 0] for each in mask_paths(path) if each.exists()], axis=0)
    lesions = field.crop(outlines, 512) > 0
    (square, mask) = field.square(rgb, 512)
    saliency = Explainer(*read_bundle(SHIPPED / "mobilenet")).maps(enhance(square, mask, ()), None)[3]
    assert saliency[lesions].mean() > 1.3 * saliency[~lesions & (mask > 0)].mean()
