import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from okulo.cli.recipes import RECIPES
from okulo.common.errors import OperatorError
from okulo_training import calibrate, loop
from okulo_training.cache import SquareCache
from okulo_training.distillation import Distillation
from okulo_training.examples import Example, read_examples
from okulo_training.explain import Explainer
from okulo_training.export import check_matches, export
from okulo_training.gate_task import GateTask
from okulo_training.grading_task import GradingTask
from okulo_training.lesions import LesionLibrary
from okulo_training.network import Network
from okulo_training.recipes import Phase, adjust_recipe, starting_recipe, teacher_recipes
from okulo_training.roles.fundus import Calibrated
from okulo_vision.bundle import Bundle
from tests.deployment import json_lines, okulo
from tests.images import RETINA

TINY = {"phases": (Phase(64, 16),), "batch": 4}


@pytest.fixture
def cache(tmp_path):
    return SquareCache(tmp_path / "cache")


def task_for(recipe, cache):
    examples = [Example(RETINA, "demo", "train", "a", {"grade": grade}) for grade in "024"]
    return GateTask(examples, cache) if recipe.role == "gate" else GradingTask(recipe, examples, cache)


def test_a_users_folders_become_a_bundle_that_analyse_can_use(shared_data, tmp_path):
    for example in read_examples(shared_data / "aptos")[:40]:
        folder = tmp_path / "clinic" / example.labels["grade"]
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(example.path, folder)
    bundle = tmp_path / "bundle"
    options = ["--out", bundle, "--work", tmp_path / "work", "--images", 16, "--enhancement", "median,clahe"]

    folds = json_lines(okulo("train", "trial", tmp_path / "clinic", *options, "--folds", 2, "--jsonl"))

    trained = folds[0]
    bundle = bundle / "fold-1"
    assert [12 < each["n"] < 22 for each in folds] == [True, True]
    assert "Enhancement: median, clahe" in (bundle / "card.md").read_text()
    [row] = json_lines(okulo("analyse", RETINA, "--grader", bundle, "--jsonl"))
    assert row["bundle"] == trained["bundle"]
    [scored] = json_lines(okulo("evaluate", tmp_path / "clinic", "--bundle", bundle, "--condition", "blur", "--jsonl"))
    assert scored["n"] == 40


@pytest.mark.parametrize("name", ["gate", "paper-densenet", "paper-efficientnet"])
def test_a_recipe_trains_and_exports_and_a_mismatch_is_caught(name, cache, tmp_path):
    recipe = replace(RECIPES[name], **TINY)
    task = task_for(recipe, cache)
    network = loop.fit(Network(recipe, pretrained=True), recipe, task, tmp_path / "checkpoint.pt", lambda *_: None)
    model = Calibrated(network, recipe, [(0.1, 0.0)] * len(recipe.outputs))
    images = [task.draw(64, np.random.default_rng(0)).image]
    exported = export(model, recipe, {}, images)
    bundle = Bundle(*exported)
    output, chance, *_ = Explainer(*exported).maps(images[0], None)
    assert chance == pytest.approx(bundle.predict_prepared(images[0]).probabilities[output], abs=0.001)
    model.fits.data[1] += 1
    with pytest.raises(OperatorError, match="differs from the trained network"):
        check_matches(model, bundle, images)


def test_an_interrupted_run_goes_on_from_its_checkpoint(cache, tmp_path, monkeypatch):
    recipe = replace(RECIPES["trial"], **TINY)
    steps = []
    monkeypatch.setattr(loop, "SAVE_EVERY_SECONDS", 0)

    def stop_once(step, _steps, _loss):
        steps.append(step)
        if len(steps) == 3:
            raise InterruptedError

    def run():
        return loop.fit(
            Network(recipe, pretrained=False), recipe, task_for(recipe, cache), tmp_path / "saved.pt", stop_once
        )

    with pytest.raises(InterruptedError):
        run()
    finished = run()
    reloaded = run()
    assert steps == [1, 2, 3, 3, 4]
    assert sys.float_info.min / 2 > 0, "training left denormals flushed"
    assert all(map(torch.equal, finished.state_dict().values(), reloaded.state_dict().values(), strict=True))


def test_calibration_undoes_overconfidence_and_the_threshold_keeps_its_share():
    rng = np.random.default_rng(0)
    honest = rng.normal(0, 2, 8000)
    truth = (rng.random(8000) < 1 / (1 + np.exp(-honest))).astype(float)
    logits = calibrate.Column.known(3 * honest + 3, truth, ["a"] * 8000)
    fit = calibrate.platt(logits)
    assert fit == pytest.approx((1 / 3, -1), abs=0.08)
    column = calibrate.calibrated(logits, fit)
    assert (column.values[truth == 1] >= calibrate.keeping(column, 0.95)).mean() == pytest.approx(0.95, abs=0.001)


def test_a_pasted_haemorrhage_is_dark_and_lies_where_its_outline_says(shared_data, cache):
    library = LesionLibrary([shared_data / "idrid-lesions" / "images" / "IDRiD_01.webp"])
    healthy = cache.load(RETINA)
    pasted, outlines = library.paste(healthy, ["haemorrhage"] * 5, np.random.default_rng(0))
    change = pasted[..., 1].astype(int) - healthy[..., 1]
    outlined = outlines[..., 1] > 0
    assert change[outlined].mean() < -8
    assert np.abs(change[~outlined]).mean() < 0.2


def test_shortening_a_recipe_shortens_the_one_that_it_starts_from():
    recipe = adjust_recipe(RECIPES["mobilenet"], 1376, "none")
    first = starting_recipe(recipe)
    assert sum(phase.images for phase in first.phases + recipe.phases) == pytest.approx(1376, abs=4)
    assert (first.enhancement, starting_recipe(RECIPES["mobilenet"])) == ((), RECIPES["mobilenet-base"])


def test_a_student_learns_its_teachers_answers_without_labels_and_leaves_them_unchanged():
    torch.manual_seed(0)
    recipe = RECIPES["trial"]
    teacher = Network(recipe, pretrained=False).eval()
    teacher.head.by_mean.bias.data = torch.linspace(-3, 3, len(recipe.outputs))
    before = teacher.head.by_mean.weight.clone()
    lesson = Distillation(Network(recipe, pretrained=False), [teacher])
    pixels = torch.randint(128, 256, (4, 64, 64, 4), dtype=torch.uint8)
    unknown = [torch.full(shape, torch.nan) for shape in ((4, len(recipe.outputs)), (4, 4, 2, 2))]
    optimiser = torch.optim.Adam(lesson.parameters(), 0.003)
    for _ in range(12):
        optimiser.zero_grad()
        lesson.loss(pixels, *unknown).backward()
        optimiser.step()
    answers = torch.stack([each(pixels)[0].mean(0) for each in (lesson.student, teacher)])
    assert torch.corrcoef(answers)[0, 1] > 0.8
    assert torch.equal(teacher.head.by_mean.weight, before)


def test_shortening_a_recipe_shortens_its_teachers():
    listed = RECIPES["gate-distilled"]
    [teacher] = teacher_recipes(adjust_recipe(listed, listed.phases[0].images // 10))
    assert teacher.phases[0].images == pytest.approx(RECIPES["gate-teacher"].phases[0].images / 10, abs=1)


def test_a_network_that_continues_a_bundle_starts_with_its_answers(cache):
    recipe = RECIPES["mobilenet-continued"]
    image = task_for(recipe, cache).draw(recipe.size, np.random.default_rng(0)).image
    with torch.no_grad():
        evidence = Network(recipe, pretrained=True).eval()(torch.tensor(image[None]))[1][0]
    shipped = Bundle.named("mobilenet", "grader").exact.predict_prepared(image).evidence
    assert evidence.numpy() == pytest.approx(shipped, abs=0.01)
