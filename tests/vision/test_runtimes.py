"""The server runs its large networks in OpenVINO where it can, and in ONNX Runtime elsewhere."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from okulo_training.examples import read_examples
from okulo_vision.analyser import Analyser
from okulo_vision.bundle import ACCELERATED, Bundle
from okulo_vision.decode import decode
from okulo_vision.field import find_field
from okulo_vision.photo import Photo
from tests import images


@pytest.fixture
def eyes(shared_data):
    examples = [each for each in read_examples(shared_data / "idrid") if each.split == "val"][::4]
    pictures = [decode(each.path.read_bytes()).rgb for each in examples]
    return [(rgb, find_field(rgb)) for rgb in pictures]


@pytest.mark.parametrize("name", ACCELERATED)
def test_both_runtimes_give_nearly_the_same_answers(name, eyes):
    served = Bundle.named(name, None)
    for eye in eyes[: 2 if name == "lesions" else None]:
        ours = served.predict(*eye)
        theirs = served.exact.predict(*eye)
        assert ours.probabilities == pytest.approx(theirs.probabilities, abs=0.05)
        assert np.corrcoef(ours.evidence.ravel(), theirs.evidence.ravel())[0, 1] > 0.99


def test_rounding_never_decides_the_triage(eyes):
    """The threshold is put just either side of each eye's exact score."""
    gate = Bundle.named("gate", "gate")
    grading_model = Bundle.named("mobilenet", "grader")
    manifest = grading_model.manifest
    triages = set()
    for rgb, field in eyes:
        for step in (0.9999, 1.0001):
            refer = step * grading_model.exact.predict(rgb, field).probabilities["referable"]
            grading_model.manifest = grading_model.exact.manifest = replace(
                manifest, thresholds=manifest.thresholds | {"refer": refer}
            )
            served, exact = (
                Analyser(gate, each).analyse(Photo(rgb), field).triage for each in (grading_model, grading_model.exact)
            )
            assert served == exact
            triages.add(served)
    assert {"routine", "refer"} <= triages


def test_threads_never_get_each_others_results(eyes):
    grading_model = Bundle.named("mobilenet", "grader")
    alone = [grading_model.predict(*eye).probabilities for eye in eyes]
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(lambda eye: grading_model.predict(*eye), eyes * 4))
    assert [each.probabilities for each in together] == alone * 4


def modules_after_analysing(setup):
    script = f"""import sys, cv2, pathlib
{setup}
from okulo_vision.analyser import shared_analyser
assert shared_analyser().analyse_bytes(pathlib.Path(sys.argv[1]).read_bytes()).triage == "routine"
print(*(name for name, module in sys.modules.items() if module))"""
    return subprocess.check_output([sys.executable, "-c", script, images.RETINA], text=True).split()


def test_openvinos_telemetry_is_never_loaded():
    """Tracing connections can't show this, since the telemetry keeps quiet wherever CI is set."""
    assert not [name for name in modules_after_analysing("") if "openvino" in name and "telemetry" in name]


@pytest.mark.parametrize("setup", ["cv2.checkHardwareSupport = lambda _: False", "sys.modules['openvino'] = None"])
def test_a_machine_without_avx2_or_openvino_still_grades(setup):
    assert "openvino" not in modules_after_analysing(setup)


def test_threads_that_start_together_do_not_deadlock():
    """They are held until each has compiled, so that they reach the runtime at the same moment if they can."""
    script = """import threading, contextlib, numpy
from okulo_vision import accelerated, bundle
model = bundle.Bundle.named("mobilenet", None)
together = threading.Barrier(4)
compile_one = accelerated._compile
def compile_and_wait(weights):
    stages = compile_one(weights)
    with contextlib.suppress(threading.BrokenBarrierError):
        together.wait(2)
    return stages
accelerated._compile = compile_and_wait
pixels, done = numpy.zeros((512, 512, 4), "uint8"), []
threads = [threading.Thread(target=lambda: done.append(model.predict_prepared(pixels))) for _ in range(4)]
[each.start() for each in threads], [each.join() for each in threads]
print(len(done))"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True, timeout=60) == "4\n"
