"""Choosing a camera's threshold from graded people."""

import math
import random
from dataclasses import replace
from statistics import NormalDist, fmean
from unittest.mock import ANY

import pytest

from okulo.clinical.calibration import GradedPerson, TooFewError, calibrate, performance_at
from okulo.clinical.model_results import Triage


def person(referable, logit, **more):
    return GradedPerson(referable, 1 / (1 + math.exp(-logit)), **more)


def evenly(referable, count, mean, **more):
    """People whose logits lie at even quantiles of a normal distribution."""
    return [person(referable, NormalDist(mean).inv_cdf((at + 0.5) / count), **more) for at in range(count)]


@pytest.mark.parametrize("shift", [-6, -3, -1])
def test_the_threshold_follows_the_camera_and_spare_specificity_goes_to_catching_disease(shift):
    found = calibrate(evenly(True, 30, shift + 5) + evenly(False, 100, shift))
    assert (found.sensitivity, found.specificity) == (1, pytest.approx(0.93, abs=0.011))
    assert found.lower_bound == pytest.approx(0.886, abs=0.001)


def test_one_wrong_label_among_thirty_does_not_decide_the_threshold():
    found = calibrate([person(True, -5), *evenly(True, 29, 1), *evenly(False, 120, -3)])
    assert (found.missed, found.specificity > 0.92) == (1, True)


@pytest.mark.parametrize("separation", [1.5, 2.3, 3.2])
def test_on_new_people_it_catches_95_per_cent_on_average_and_the_bound_holds(separation):
    rng = random.Random(0)
    truths = []
    held = []
    for _ in range(200):
        people = [person(at < 30, rng.gauss(-3 + separation * (at < 30))) for at in range(150)]
        found = calibrate(people)
        assert found.sensitivity >= 0.95
        truths.append(1 - NormalDist(separation - 3).cdf(math.log(found.threshold / (1 - found.threshold))))
        held.append(truths[-1] >= found.lower_bound)
    assert fmean(truths) > 0.94
    assert fmean(held) >= 0.95


@pytest.mark.parametrize(("referable", "others", "more"), [(0, 0, (15, 20)), (9, 200, (6, 0)), (40, 19, (0, 1))])
def test_too_few_says_how_many_more_are_needed_and_that_many_are_enough(referable, others, more):
    with pytest.raises(TooFewError, match=f"too few .* {max(more)} more") as refusal:
        calibrate(evenly(True, referable, 1) + evenly(False, others, -3))
    assert (refusal.value.more_referable, refusal.value.more_others) == more
    assert calibrate(evenly(True, referable + more[0], 1) + evenly(False, others + more[1], -3)).sensitivity >= 0.95


def test_retakes_earn_no_sensitivity_and_are_not_cleared():
    retakes = [person(referable, -9, triage_anyway=Triage.RETAKE) for referable in [True] * 10 + [False] * 10]
    with pytest.raises(TooFewError, match="1 more"):
        calibrate(retakes + evenly(True, 14, 2) + evenly(False, 90, -4))
    found = performance_at([*retakes, person(True, -9), *evenly(True, 19, 3), *evenly(False, 70, -4)], 0.5)
    assert (found.sensitivity, found.specificity, found.ungradable) == (0.95, 70 / 80, 20 / 110)


def test_people_who_are_referred_anyway_do_not_pull_the_threshold_down():
    anyway = evenly(True, 5, -6, triage_anyway=Triage.REFER)
    found = calibrate(anyway + evenly(True, 20, 2) + evenly(False, 100, -3))
    assert (found.referable, found.missed, found.specificity > 0.9) == (25, 0, True)


def test_disease_that_the_model_pointed_out_proves_no_catch_but_must_not_become_a_miss():
    blind = evenly(True, 20, 3) + evenly(False, 100, -3)
    assert calibrate(blind + evenly(True, 50, 3, blind=False)) == replace(calibrate(blind), held=ANY)
    prompted = [person(True, logit, blind=False) for logit in (-2, -2.1, -2.2)]
    found = calibrate(blind + prompted)
    assert (found.referable, found.missed, found.sensitivity) == (21, 1, 20 / 21)


def test_a_miss_in_a_spot_check_counts_for_those_that_were_not_read():
    rest = evenly(True, 150, 2) + evenly(False, 100, -3)
    assert calibrate([*rest, person(True, -2.5)]).missed == 1
    assert calibrate([*rest, person(True, -2.5, weight=10)]).missed == 0


def test_finding_no_miss_proves_less_where_only_a_tenth_of_the_cleared_were_read():
    referable = evenly(True, 100, 3)
    assert performance_at(referable + evenly(False, 100, -4), 0.3).lower_bound == pytest.approx(0.963, abs=0.001)
    sampled = referable + evenly(False, 100, -4, weight=10)
    assert performance_at(sampled, 0.3).lower_bound == pytest.approx(0.722, abs=0.001)
    with pytest.raises(TooFewError, match="48 more"):
        calibrate(sampled)


@pytest.mark.parametrize(("ill", "well", "threshold"), [(1, 1, 0.9), (0, 0, 0.001), (0.5, 0.5, 0.5)])
def test_scores_that_are_all_alike_still_give_a_threshold_in_range(ill, well, threshold):
    assert calibrate([GradedPerson(True, ill)] * 20 + [GradedPerson(False, well)] * 40).threshold == threshold
