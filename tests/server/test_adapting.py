"""Adapting the model's last layer: the arithmetic on synthetic people, and the whole way on the shipped model."""

from dataclasses import replace

import numpy as np
import onnx
import pytest

from okulo.analysis import grading_models
from okulo.privacy.erasure import withdraw_consent
from okulo.validation import adaptations
from okulo.validation.campaign_visits import graded_visits
from okulo.validation.comparison import HELD_OUT_ONE_IN, Model, _lot, adapt_and_compare
from okulo.validation.grades import Grade
from okulo.validation.models import Adaptation, CaptureFeatures, Outcome, Task
from okulo.validation.results import Measurement
from okulo_vision.bundle import Bundle
from okulo_vision.field import find_field
from okulo_vision.last_layer import Head, LastLayer, UnknownHeadError, features_in
from okulo_vision.manifest import find_bundle, read_bundle
from okulo_worker.process import process_next
from tests import images
from tests.server.studies import StudyPage, run_tasks, summary_of, synthetic_people
from tests.server.world import HEALTHY

BY_FIRST_FEATURE = Model(Head(["any", "referable"], np.eye(12)[[0, 0]], np.array([0.0, -1.0])), {"refer": 0.1})
RETINA = images.pixels(HEALTHY)


def adapt(visits, features):
    return adapt_and_compare(BY_FIRST_FEATURE, BY_FIRST_FEATURE, visits, features)


def scores_of(bundle):
    return bundle.predict(RETINA, find_field(RETINA)).probabilities


def test_what_the_features_hold_and_the_layer_ignored_is_learnt():
    comparison = adapt(*synthetic_people(450, signal=4))
    rows = comparison.figures["rows"]
    assert comparison.outcome == Outcome.BETTER
    assert rows["adapted"]["auc"]["value"] > 0.97 > 0.85 > rows["in_use"]["auc"]["value"]
    assert rows["adapted"]["specificity"]["value"] > 0.8 > rows["reset"]["specificity"]["value"]


@pytest.mark.parametrize("seed", range(3))
def test_a_small_set_with_nothing_to_learn_leaves_the_model_nearly_as_it_was(seed):
    comparison = adapt(*synthetic_people(150, signal=0, seed=seed))
    assert comparison.outcome == Outcome.NO_BETTER
    assert np.abs(comparison.adapted.head.weights - BY_FIRST_FEATURE.head.weights).max() < 0.3


def test_the_people_held_out_have_no_say_in_the_layer_or_its_thresholds():
    visits, features = synthetic_people(200, signal=3)
    held_out = {visit.pictures[0].id for visit in visits if _lot(visit) % HELD_OUT_ONE_IN == 0}
    first = adapt(visits, features)
    second = adapt(visits, {key: -row if key in held_out else row for key, row in features.items()})
    assert np.array_equal(first.adapted.head.weights, second.adapted.head.weights)
    assert first.adapted.thresholds == second.adapted.thresholds
    assert second.outcome == Outcome.NO_BETTER


def test_a_better_order_does_not_make_up_for_clearing_grave_disease():
    visits, features = synthetic_people(450, signal=4)
    at = next(at for at, visit in enumerate(visits) if visit.grade.referable and _lot(visit) % HELD_OUT_ONE_IN == 0)
    visits[at] = replace(visits[at], grade=Grade.of_stage(4))
    features[str(at)][:2] = 1, -4
    assert adapt(visits, features).outcome == Outcome.MISSES_MORE


def test_too_few_people_are_not_fitted():
    comparison = adapt(*synthetic_people(45, signal=4))
    assert (comparison.outcome, comparison.adapted) == (Outcome.TOO_FEW, None)
    assert min(comparison.figures["more"].values()) >= 15


@pytest.mark.parametrize("name", grading_models.SHIPPED_MODELS)
def test_a_shipped_models_last_layer_is_found(name):
    layer = LastLayer(*read_bundle(find_bundle(name)))
    scores = scores_of(layer.tapped())
    (worked_out,) = layer.head.probabilities_of(layer.head.logits(features_in(scores)[None]))
    assert worked_out == pytest.approx({output: scores[output] for output in worked_out}, abs=1e-4)


def test_a_model_with_another_head_is_studied_but_not_adapted(world):
    manifest, weights = read_bundle(find_bundle("mobilenet"))
    model = onnx.load_from_string(weights)
    [node for node in model.graph.node if node.op_type == "ReduceMax"][-1].op_type = "ReduceMin"
    manifest = replace(manifest, name="other", sha256="0" * 64)
    with pytest.raises(UnknownHeadError):
        LastLayer(manifest, model.SerializeToString())
    grading_models.install(world.administrator, world.campaign, manifest, model.SerializeToString(), "")
    grading_models.activate(world.administrator, world.campaign, manifest.id, None)
    page = StudyPage(world)
    page.upload({"all/none/a.jpg": HEALTHY})
    run_tasks()
    assert page.get("report/").context["overall"]["people"] == 1
    assert "last layer is of a kind" in world.admin.post(world.url("model/adapt/")).text
    assert not Adaptation.objects.exists()


def test_a_campaigns_own_grades_are_used_and_an_erased_person_is_not(world):
    visits = [world.visit(["left"], ["right"]) for _ in range(2)]
    for visit in visits:
        world.grade(visit, left={"stage": 2, "oedema": "centre"}, confirmed=True)
    url = world.admin.post(world.url("model/adapt/")).url
    assert world.admin.post(world.url("model/adapt/")).status_code == 409
    while Task.objects.exclude(capture=None).exists():
        process_next()
    withdraw_consent(world.administrator, visits[0].person)
    (visit,) = graded_visits(world.campaign, [CaptureFeatures.objects.get()])
    assert visit.grade == visit.pictures[0].grade == Grade.of_stage(2).with_oedema()
    run_tasks()
    assert "too few graded people" in world.admin.get(f"{url}progress/").text
    assert not CaptureFeatures.objects.exists()
    assert world.admin.post(url, {"action": "install"}).status_code == 409
    world.admin.post(url, {"action": "delete"})
    assert not Adaptation.objects.exists()


def test_an_adapted_model_is_an_ordinary_bundle(world):
    layer = adaptations.last_layer_of("mobilenet")
    before = scores_of(layer.tapped())
    real = features_in(before)
    # A real photograph's features, varied only in directions to which the shipped layer is blind.
    directions = np.random.default_rng(0).normal(size=(12, len(real)))
    directions -= directions @ np.linalg.pinv(layer.head.weights) @ layer.head.weights
    page = StudyPage(world)
    visits, features = synthetic_people(150, signal=8)
    for number, (visit, row) in enumerate(zip(visits, features.values(), strict=True), 1000):
        measurement = Measurement(summary_of(0.1), layer.trunk, real + row @ directions)
        page.add_analysed(f"all/{visit.grade}/{number}_OD.jpg", measurement)
    url = world.admin.post(world.url("model/adapt/"), {"study": page.study.id}).url
    run_tasks()
    assert "did better" in world.admin.get(url).text
    world.admin.post(url, {"action": "install"})

    installed = world.campaign.grading_models.get()
    manifest = grading_models.manifest_of(installed.bundle)
    assert manifest.thresholds["visit"] == Adaptation.objects.get().figures["rows"]["adapted"]["threshold"]
    assert installed.card.startswith(f"# {installed.bundle}\n")
    adapted = adaptations.last_layer_of(installed.bundle)
    assert adapted.trunk == layer.trunk
    change = (adapted.head.weights - layer.head.weights) @ directions[1]
    assert (change[:2] > 0.1).all()
    assert change[2:] == pytest.approx(0, abs=1e-3)
    (expected,) = adapted.head.probabilities_of(adapted.head.logits(real[None]))
    assert scores_of(Bundle(manifest, grading_models.weights_of(installed.bundle))) == pytest.approx(expected, abs=1e-3)
    assert expected["referable"] < before["referable"]

    grading_models.activate(world.administrator, world.campaign, installed.bundle, None)
    world.campaign.refresh_from_db()
    assert world.visit(["left"]).captures.get().result.bundle.startswith(installed.bundle)
    again = adaptations.start_adaptation(world.administrator, world.campaign, [page.study])
    assert (again.base_model, again.compared_with) == ("mobilenet", installed.bundle)
    run_tasks()
    again.refresh_from_db()
    assert again.outcome == Outcome.NO_BETTER
