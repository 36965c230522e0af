import shutil

import numpy as np
import pytest
import pywt

from okulo_research.hybrid.optimisers import life_choice, social_ski_driver
from okulo_research.hybrid.selection import select_features
from okulo_training.examples import read_examples
from okulo_vision.classical import filter_bank
from okulo_vision.classical.features import _anisotropic_bands, describe, dual_tree_bands
from okulo_vision.classical.segmentation import enhanced_green, find_disc
from okulo_vision.field import find_field
from tests import images
from tests.deployment import json_lines, okulo


@pytest.mark.parametrize("shape", [0, filter_bank.SHAPE, 0.8])
@pytest.mark.parametrize("half_band", [np.array([1, 2, 1]) / 4, filter_bank.HALF_BAND])
def test_the_filter_bank_reconstructs_perfectly(half_band, shape):
    wavelet = filter_bank.as_wavelet(*filter_bank.low_passes(half_band, shape))
    image = np.random.default_rng(0).random((64, 96))
    assert np.abs(pywt.idwt2(pywt.dwt2(image, wavelet), wavelet) - image).max() < 1e-10
    assert np.abs(pywt.dwt2(np.ones((64, 64)), wavelet)[1]).max() < 1e-10


def test_the_dual_tree_changes_far_less_with_a_shift_than_one_tree():
    spot = np.zeros((64, 64), np.float32)
    spot[30, 30] = 1

    def unsteadiness(bands):
        energies = [[(band**2).sum() for band in bands(np.roll(spot, shift, (0, 1)))[2:]] for shift in range(4)]
        return (np.ptp(energies, axis=0) / np.mean(energies, axis=0)).mean()

    assert len(dual_tree_bands(spot)) == 10
    assert unsteadiness(dual_tree_bands) < unsteadiness(_anisotropic_bands) / 3


def test_the_watershed_finds_the_disc_and_the_features_are_finite():
    rgb = np.asarray(images.retina())
    square, mask = find_field(rgb).square(rgb, 320)
    assert np.argwhere(find_disc(enhanced_green(square, mask), mask)).mean(0) / 320 == pytest.approx(
        (0.45, 0.16), abs=0.05
    )
    for picture in (square, square * 0):
        features = describe(picture, mask)
        assert (len(features), np.isfinite(features).all()) == (13 * 4 + 10 * 2 + 10, True)


def sphere(point):
    return float(((point - 1.3) ** 2).sum())


def rosenbrock(point):
    return float((100 * (point[1:] - point[:-1] ** 2) ** 2 + (1 - point[:-1]) ** 2).sum())


@pytest.mark.parametrize(("cost", "size"), [(sphere, 5), (rosenbrock, 2)])
def test_both_optimisers_find_a_known_minimum(cost, size):
    rng = np.random.default_rng(0)
    agents = rng.uniform(-4, 4, (40, size))
    assert min(map(cost, agents)) > 0.5
    assert cost(life_choice(cost, agents, (-4, 4), 150, rng)) < 0.05
    # The skiers have no random move, so they settle once they have gathered.
    assert cost(social_ski_driver(cost, agents, 150, rng)) < 0.2


def test_selection_keeps_the_features_that_tell_stages_apart():
    rng = np.random.default_rng(0)
    stages = rng.integers(0, 5, 900)
    features = rng.normal(size=(900, 40))
    features[:, :5] += 3 * np.eye(5)[stages]
    assert set(range(5)) <= set(select_features(features, stages, rng))


def test_the_hybrid_recipe_yields_a_bundle_that_analyse_can_use(shared_data, tmp_path):
    for example in read_examples(shared_data / "aptos")[::14]:
        folder = tmp_path / "clinic" / example.labels["grade"]
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(example.path, folder)
    options = ["--out", tmp_path / "bundle", "--work", tmp_path / "work", "--images", 10_000, "--jsonl"]
    [trained] = json_lines(okulo("train", "hybrid", tmp_path / "clinic", *options))
    assert trained["any_dr"]["auc"] > 0.7
    [row] = json_lines(okulo("analyse", images.RETINA, "--grader", tmp_path / "bundle", "--jsonl"))
    assert (row["bundle"], row["grade"] in range(5)) == (trained["bundle"], True)
