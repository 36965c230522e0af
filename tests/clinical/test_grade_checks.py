"""What makes one eye's grade sound, under each scheme."""

import pytest

from okulo.clinical.findings import EyeFinding
from okulo.clinical.grade_checks import UnsoundGradeError, checked_finding
from okulo.clinical.schemes.english import ENGLISH
from okulo.clinical.schemes.icdr import ICDR


@pytest.mark.parametrize(
    ("scheme", "finding", "problem"),
    [
        (ICDR, EyeFinding(True, None), "Choose a stage"),
        (ICDR, EyeFinding(True, 5), "no such stage"),
        (ENGLISH, EyeFinding(True, 2), "no such stage"),
        (ICDR, EyeFinding(True, 1, lesions=["haemorrhage"]), "mean a higher stage"),
        (ICDR, EyeFinding(False, None, lesions=["new_vessels"]), "mean a higher stage"),
        (ENGLISH, EyeFinding(True, 0, lesions=["hard_exudate"]), "mean a higher stage"),
        (ENGLISH, EyeFinding(True, 1, lesions=["beading"]), "mean a higher stage"),
        (ICDR, EyeFinding(True, 0, oedema="perhaps"), "not valid"),
        (ICDR, EyeFinding(True, 0, others=["a cold"]), "not valid"),
    ],
)
def test_an_unsound_grade_is_refused(scheme, finding, problem):
    with pytest.raises(UnsoundGradeError, match=problem):
        checked_finding(finding, scheme)


@pytest.mark.parametrize(
    ("scheme", "finding", "stored"),
    [
        (ENGLISH, EyeFinding(True, 1, lesions=["haemorrhage", "soft_exudate"]), (1, "none")),
        (ICDR, EyeFinding(True, 0, lesions=["haemorrhage"], others=["occlusion"]), (0, "none")),
        (ICDR, EyeFinding(False, 0, "none"), (None, "")),
        (ICDR, EyeFinding(False, 4, "centre"), (4, "centre")),
    ],
)
def test_a_sound_grade_is_stored_without_any_absence_that_a_poor_image_cannot_show(scheme, finding, stored):
    checked = checked_finding(finding, scheme)
    assert (checked.stage, checked.oedema) == stored
