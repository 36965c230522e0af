"""What a hospital's findings say of a grade."""

from datetime import UTC, datetime, timedelta

import pytest

from okulo.clinical.findings import SIDES, EyeFinding
from okulo.clinical.verdicts import Call, Photographed, Report, judge, pair_up

UNSEEN = EyeFinding(False, None)
OEDEMA = EyeFinding(True, 1, "non_centre")
GLAUCOMA = EyeFinding(True, 0, "none", others=["glaucoma"])


def call(eyes):
    named = eyes if isinstance(eyes, dict) else dict(zip(SIDES, eyes, strict=False))
    return Call.of({side: EyeFinding(True, eye, "none") if type(eye) is int else eye for side, eye in named.items()})


@pytest.mark.parametrize(
    ("graded", "found", "verdict"),
    [
        ((2, 0), (3, 1), "confirmed"),
        ((4, 0), (OEDEMA, 0), "confirmed"),
        ((2, 0), (1, 0), "false_referral"),
        ((GLAUCOMA, 0), (0, 0), "false_referral"),
        ((2, 0), (GLAUCOMA, 0), "other_condition"),
        ((1, 0), (OEDEMA, 0), "missed"),
        ((GLAUCOMA, 0), (3, 0), "missed"),
        ((2, 0), (4, 0), "undergraded"),
        ((2, 0), (2, 2), "undergraded"),
        ((1, 0), (0, 1), "clear"),
        # Nobody is blamed for an eye that they, or the hospital, couldn't see.
        ((UNSEEN, 0), (4, 0), None),
        ((0, 2), (0, UNSEEN), None),
        ((0, 2), (0,), None),
        ({"unknown": 0}, (3, 0), None),
        ({"unknown": 2}, (0,), None),
        ({"unknown": 2}, (0, 0), "false_referral"),
        ({"unknown": 2}, (0, 4), "undergraded"),
    ],
)
def test_a_grade_is_judged_on_the_eyes_that_both_saw(graded, found, verdict):
    assert judge(call(graded), call(found), SIDES) == verdict


def at(day):
    return datetime(2026, 1, 1, tzinfo=UTC) + timedelta(day)


def paired(visits, *reports):
    """Visits and reports are named by their days."""
    return pair_up([Photographed(day, at(day), referred) for day, referred in visits.items()], reports)


def report(day, *, has_grades=True, treated=False):
    return Report(day, at(day), has_grades, treated)


def test_a_visit_is_held_against_the_first_grades_within_a_year_and_before_treatment():
    assert paired({0: True}, report(10, has_grades=False), report(20, treated=True), report(30)) == {0: 20}
    assert paired({0: True}, report(10, has_grades=False, treated=True), report(30)) == {}
    assert paired({0: True}, report(366)) == paired({5: True}, report(4)) == {}


def test_a_normal_visit_is_scored_only_if_it_was_the_last_or_followed_the_referral():
    assert paired({0: False, 200: True, 210: False}, report(230)) == {200: 230, 210: 230}
    assert paired({0: False, 200: False}, report(230)) == {200: 230}
