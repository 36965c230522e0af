import pytest

from okulo_vision.outputs import FINDINGS, GATE_OUTPUTS, GRADING_OUTPUTS, OEDEMA_OUTPUTS, STAGE_CUTS
from okulo_vision.verdict import Quality, judge_disease, judge_quality, triage

THRESHOLDS = dict.fromkeys(OEDEMA_OUTPUTS + FINDINGS, 0.5) | {"refer": 0.1}
THRESHOLDS |= dict(zip(STAGE_CUTS, (0.5, 1.5, 2.5, 3.5), strict=True))
GOOD = Quality("fundus", 0.9, None)
POOR = Quality("fundus", 0.1, "dark")


def disease(thresholds=THRESHOLDS, **scores):
    return judge_disease(dict.fromkeys(GRADING_OUTPUTS, 0.0) | scores, thresholds)


@pytest.mark.parametrize(
    ("quality", "scores", "expected"),
    [
        (GOOD, {}, "routine"),
        (GOOD, {"any": 0.9}, "routine"),
        (GOOD, {"any": 0.3, "referable": 0.1}, "refer"),
        (GOOD, {"oedema": 0.6}, "refer"),
        (GOOD, {"oedema": 0.6, "centre_oedema": 0.6}, "urgent"),
        (GOOD, {"any": 1, "referable": 1, "severe": 1}, "refer"),
        (GOOD, {"any": 1, "referable": 1, "severe": 1, "proliferative": 0.5}, "urgent"),
        (GOOD, {"glaucoma": 0.9}, "refer"),
        (GOOD, {"myopia": 0.9}, "refer"),
        (POOR, {}, "retake"),
        (POOR, {"any": 0.3, "referable": 0.3}, "retake"),
        (POOR, {"any": 1, "referable": 0.9}, "refer"),
        (POOR, {"any": 1, "referable": 1, "severe": 1, "proliferative": 1}, "urgent"),
    ],
)
def test_triage(quality, scores, expected):
    assert triage(quality, disease(**scores)) == expected


def test_a_referral_below_the_moderate_cut_is_marked_doubtful():
    assert disease(any=0.6, referable=0.2).doubtful
    assert not disease(any=0.9, referable=0.9).doubtful


def test_a_finding_without_a_threshold_is_not_shown():
    thresholds = {name: value for name, value in THRESHOLDS.items() if name != "glaucoma"}
    assert disease(thresholds, glaucoma=1, cataract=1).findings == ["cataract"]


def test_a_binary_model_refers_all_retinopathy():
    assert triage(GOOD, judge_disease({"any": 0.8}, {"stage_1": 0.5, "refer": 0.4})) == "refer"


def test_a_failed_image_names_its_likeliest_fault():
    scores = dict.fromkeys(GATE_OUTPUTS, 0.1) | {"fundus": 1, "glare": 0.4}
    assert judge_quality(scores, {"gradable": 0.5}, 500).fault == "glare"
