import numpy as np
import pytest
from PIL import Image, ImageFilter, ImageOps

from okulo_training.examples import read_examples
from okulo_training.scan_figures import scan_figures
from okulo_vision.analyser import shared_analyser
from okulo_vision.kept_image import anonymise, unpack
from okulo_vision.scan import clean_scan
from okulo_vision.verdict import judge_scans, triage_scan
from tests import images


@pytest.fixture(scope="module")
def scans(shared_data):
    return [each for each in read_examples(shared_data / "oct") if each.split == "val"]


def of_class(scans, label):
    return [each.path for each in scans if each.labels["label"] == label]


def summary(data):
    return shared_analyser().analyse_bytes(data).summary()


def test_the_shipped_classifier_reads_real_scans(scans):
    figures = scan_figures(shared_analyser().scan_classifier, scans)
    assert figures["accuracy"] > 0.93
    assert figures["diseased_not_routine"] > 0.98
    assert figures["normal_routine"] > 0.75


@pytest.mark.parametrize(("label", "triage"), [("normal", "routine"), ("dme", "refer"), ("cnv", "urgent")])
def test_a_scan_is_recognised_and_classified_and_has_no_stage(scans, label, triage):
    result = summary(of_class(scans, label)[1].read_bytes())
    assert (result["modality"], result["oct_label"], result["triage"], result.get("grade")) == (
        "oct",
        label,
        triage,
        None,
    )


def test_the_worst_slice_decides_a_volume(scans):
    volume = images.oct_volume(
        [*of_class(scans, "normal")[:3], of_class(scans, "cnv")[1], of_class(scans, "normal")[3]]
    )
    result = summary(volume)
    assert (result["oct_label"], result["oct_slice"], result["looks_like"]) == ("cnv", 3, "left")
    kept, slices = anonymise(volume)
    assert (slices, len(list(unpack(kept))), images.NAME.encode() in kept) == (5, 5, False)


@pytest.mark.parametrize(
    "spoil",
    [
        ImageOps.flip,
        lambda scan: scan.rotate(90),
        lambda scan: scan.filter(ImageFilter.GaussianBlur(8)),
        lambda scan: Image.effect_noise(scan.size, 30),
        lambda scan: Image.new("L", scan.size),
    ],
    ids=["upside down", "on its side", "smeared", "noise", "blank"],
)
def test_a_scan_unlike_any_that_the_model_knows_is_not_called_normal(scans, spoil):
    for path in of_class(scans, "normal")[::20]:
        assert summary(images.oct_volume([spoil(Image.open(path))]))["triage"] != "routine"


@pytest.mark.parametrize("label", [False, True])
def test_a_name_in_the_corner_goes_and_the_retina_stays(scans, label):
    for example in scans[::16]:
        scan = Image.open(example.path).convert("RGB")
        framed = ImageOps.expand(scan, (0, 60, 0, 0))
        named = images.with_burned_name(framed, label=label).convert("L")
        assert clean_scan(np.asarray(named))[:30].max() < 40
        assert clean_scan(np.asarray(images.with_burned_name(framed, label=label)))[:30].max() < 40
        tissue = (np.asarray(scan.convert("L").filter(ImageFilter.MedianFilter(9))) - 90).astype(np.uint8) < 110
        # White padding at the sides takes a few columns with it.
        assert (clean_scan(np.asarray(scan))[:, 16:-16][tissue[:, 16:-16]] > 0).mean() > 0.97


def test_the_classes_come_from_the_bundle_and_doubt_is_never_routine():
    thresholds = {"normal": 0.8, "familiar": 0.7}

    def judge(**scores):
        return judge_scans([{"normal": 0, "glaucoma": 0, "vitreous detachment": 0, "familiar": 1} | scores], thresholds)

    assert judge(normal=0.45, glaucoma=0.3).oct_label == "glaucoma"
    outcomes = [judge(normal=0.9), judge(normal=0.7), judge(normal=0.99, familiar=0.5), judge(glaucoma=1, familiar=0.5)]
    assert list(map(triage_scan, outcomes)) == ["routine", "retake", "retake", "refer"]
