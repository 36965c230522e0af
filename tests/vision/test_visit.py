import random

import pytest

from okulo_vision.visit import SIDES, TRIAGES, judge_visit

THRESHOLDS = {"refer": 0.13}
NO_RETINA = {"modality": "other", "gradable": False, "triage": "retake", "looks_like": None}
NOT_ANALYSED = {"triage": "retake"}


def photo(p_referable=0.01, **changes):
    usual = {"modality": "fundus", "gradable": True, "triage": "routine", "grade": 0, "oedema": "none", "findings": []}
    return usual | {"p_referable": p_referable} | changes


def poor(p_referable=0.01, **changes):
    return photo(p_referable, gradable=False, triage="retake") | changes


def scan(triage):
    return {"modality": "oct", "gradable": triage != "retake", "triage": triage}


def judge(right=(), left=(), unknown=(), **options):
    sides = {"right": right, "left": left, "unknown": unknown}
    return judge_visit([(side, each) for side in sides for each in sides[side]], THRESHOLDS, **options)


WELL = [photo()]
CASES = {
    "both well": ("routine", {"right": WELL, "left": WELL}),
    "nothing": ("retake", {}),
    "one eye given": ("routine", {"right": WELL}),
    "one eye of two expected": ("retake", {"right": WELL, "expected": SIDES}),
    "a good image makes up for a noisy one": ("routine", {"right": [photo(), poor(0.6)], "left": WELL}),
    "clear disease in a poor image": ("refer", {"right": [photo(), poor(0.95)], "left": WELL}),
    "noise alone refers nobody": ("retake", {"right": [poor(0.6)], "left": [poor(0.6)]}),
    "the other eye makes up for nothing": ("retake", {"right": [poor()], "left": WELL}),
    "two halves": ("routine", {"right": [poor(shows=["disc"]), poor(shows=["macula"])]}),
    "a half that is needed has a say": ("refer", {"right": [photo(0.1, shows=["disc"]), poor(0.6, shows=["macula"])]}),
    "no macula": ("retake", {"right": [photo(shows=["disc"]), photo(0.02, shows=["disc"])]}),
    "a borderline stage 2": ("routine", {"right": [photo(0.5, grade=2, triage="refer")], "threshold": 0.6}),
    "weak oedema": ("routine", {"right": [photo(0.1, oedema="non_centre", triage="refer")], "left": WELL}),
    "severe": ("refer", {"right": [photo(0.9, grade=3), photo()], "left": WELL, "threshold": 0.99}),
    "urgent": ("urgent", {"right": [photo(0.9, triage="urgent"), photo()], "left": WELL, "threshold": 0.99}),
    "another finding": ("refer", {"right": [photo(findings=["glaucoma"])], "threshold": 0.99}),
    "another finding on a poor image": ("routine", {"right": [photo(), poor(findings=["cataract"])]}),
    "laser scars": ("refer", {"right": [photo(findings=["laser"])]}),
    "laser scars on a poor image": ("retake", {"right": [photo(), poor(findings=["laser"])]}),
    "a diseased scan": ("urgent", {"right": [photo(), scan("urgent")]}),
    "a doubtful scan": ("retake", {"right": [photo(), scan("retake")]}),
    "a scan in place of a photograph": ("retake", {"right": WELL, "left": [scan("routine")], "expected": SIDES}),
    "no retina": ("retake", {"right": WELL, "left": [NO_RETINA]}),
    "no retina, then a good one": ("routine", {"right": [NO_RETINA, NOT_ANALYSED, photo()]}),
    "good images of no side": ("routine", {"unknown": [photo(), photo(0.02)]}),
    "a poor one may be the other eye": ("retake", {"unknown": [photo(), poor()]}),
    "halves of no side may be two eyes": ("retake", {"unknown": [poor(shows=["disc"]), poor(shows=["macula"])]}),
    "the gate tells both sides": ("routine", {"unknown": [*(photo(looks_like=side) for side in SIDES), poor()]}),
    "disease of no side": ("refer", {"right": WELL, "left": WELL, "unknown": [photo(0.9)]}),
}


@pytest.mark.parametrize("case", CASES)
def test_triage(case):
    triage, visit = CASES[case]
    assert judge(**visit).triage == triage


def test_the_score_is_the_mean_of_the_highest_and_the_average_logit():
    pictures = [("right", photo(0.9)), ("left", photo(0.1))]
    assert judge_visit(pictures, THRESHOLDS).p_referable == pytest.approx(0.75)
    scaled = judge_visit(pictures, {"refer": 0.1, "visit": 0.95, "visit_scale": 2, "visit_shift": 0})
    assert scaled.p_referable == pytest.approx(0.9)
    assert scaled.triage == "routine"
    assert scaled.at(0.8).triage == "refer"


def test_it_names_what_still_needs_a_photograph():
    visit = judge([poor(shows=["disc"])], expected=SIDES)
    assert visit.needs == {"right": ("macula",), "left": ("macula", "disc")}
    assert not visit.gradable


def test_a_well_eye_is_not_referred_for_its_fellow():
    eyes = judge([photo(0.999)], [photo(0.05)]).summary()["eyes"]
    assert eyes["left"]["p_referable"] > THRESHOLDS["refer"]
    assert [eyes[side]["triage"] for side in SIDES] == ["refer", "routine"]


def test_further_photographs_never_water_a_visit_down():
    draw = random.Random(0)
    for _ in range(300):
        sides = {side: [photo(draw.random() ** 3) for _ in range(draw.randint(1, 2))] for side in SIDES}
        before = judge(**sides)
        assert judge(sides["right"] * 5, sides["left"][::-1]).p_referable == before.p_referable
        sides[draw.choice(SIDES)] += [photo(draw.random() / 100) for _ in range(20)]
        after = judge(**sides, unknown=[photo(0.001)])
        assert after.p_referable >= before.p_referable
        assert TRIAGES.index(after.triage) <= TRIAGES.index(before.triage)
        assert (after.triage == "refer") == (after.p_referable >= after.threshold)
