import shutil

import pytest

from okulo_training.assess import analyse_all, assess
from okulo_training.examples import read_examples
from okulo_vision.analyser import shared_analyser
from okulo_vision.bundle import Bundle
from okulo_vision.manifest import SHIPPED, BundleError, read_bundle


def test_shipped_bundles_are_whole_and_within_their_size():
    assert sum(path.stat().st_size for path in SHIPPED.rglob("*")) < 60_000_000
    for folder in SHIPPED.iterdir():
        manifest, weights = read_bundle(folder)
        assert (folder / "card.md").read_text().startswith(f"# {manifest.id}\n")
        assert b"site-packages" not in weights


def test_altered_weights_are_refused(tmp_path):
    folder = shutil.copytree(SHIPPED / "gate", tmp_path / "gate")
    with (folder / "model.onnx").open("ab") as weights:
        weights.write(b"\0")
    with pytest.raises(BundleError, match="don't match"):
        Bundle.named(str(folder), "gate")


def test_a_gate_cannot_be_used_as_a_grading_model():
    with pytest.raises(BundleError, match="not a grader"):
        Bundle.named("gate", "grader")


@pytest.mark.parametrize(("source", "least_kappa"), [("aptos", 0.88), ("deepdrid", 0.78)])
def test_the_served_pipeline_grades_real_eyes(shared_data, source, least_kappa):
    examples = [example for example in read_examples(shared_data / source) if example.split == "val"]
    analyser = shared_analyser()
    figures, _ = assess(examples, list(analyse_all(analyser, examples)), analyser.grading_model.manifest.thresholds)
    assert figures["qwk"] > least_kappa
    assert figures["triage"]["sight_threatening_not_routine"] == 1
    assert figures["triage"]["healthy_routine"] > 0.5
    assert figures["by_person"]["sensitivity"] > 0.9
    assert figures["by_person"]["specificity"] > 0.45
