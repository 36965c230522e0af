from datetime import UTC, date, datetime
from pathlib import PurePosixPath

import numpy as np
import pytest

from okulo.common.file_headers import Header, read_opening
from okulo.common.file_identity import FileFacts, identify
from okulo.common.file_patterns import Fit, Pattern, PatternError, pattern_like
from tests import images
from tests.vision.test_file_identity import PATHS, with_exif

DAY = date(2026, 12, 15)


@pytest.mark.parametrize(
    ("pattern", "path", "fit"),
    [
        ("*_{number}_{side}", "0412_1001_OD.jpg", ("1001", "right", None, None)),
        ("*_{number}_{side}*", "Demo_Ama_T-7001_LeftEye (2).JPG", ("T-7001", "left", None, None)),
        ("{number}{side}.jpg", "1001G.jpg", ("1001", "left", None, None)),
        ("{number}*", "26-0042 x.png", ("26-0042", None, None, None)),
        ("{number}/*{side}*", "a/42/Color L 1.png", ("42", "left", None, None)),
        ("{date}\\{number}\\*", "2026-12-15/8001/1.jpg", ("8001", None, DAY, None)),
        ("{number}_{day}-{month}-{year}", "7_03-04-26.jpg", ("7", None, date(2026, 4, 3), None)),
        ("{name}_{number}_{side}", "Demo_Ama_7001_OD.jpg", ("7001", "right", None, "Demo Ama")),
        ("{number}_{side}", "notes_OD.jpg", None),
        ("{number}/*/*", "1/a.jpg", None),
        ("*a" * 90 + "b", "a" * 250, None),
    ],
)
def test_a_pattern_reads_a_path(pattern, path, fit):
    assert Pattern(pattern).read(PurePosixPath(path)) == (fit and Fit(*fit))


@pytest.mark.parametrize("pattern", ["{patient}", "{number", "{side}_{side}", "{year}_{day}", "*" * 201])
def test_a_wrong_pattern_is_refused(pattern):
    with pytest.raises(PatternError):
        Pattern(pattern)


def facts(path, header=Header()):  # noqa: B008
    return FileFacts(PurePosixPath(path), header, datetime(2027, 1, 5, 12, tzinfo=UTC))


def test_a_file_that_does_not_fit_the_pattern_is_nobodys():
    [found] = identify([facts("1001_OD.jpg")], Pattern("*_{number}_{side}"))
    assert (found.reference, found.eye) == (None, "right")


def test_the_pattern_that_is_offered_reads_its_example_as_it_was_guessed():
    differing = {}
    for text, (reference, _eye, _day) in PATHS.items():
        path = PurePosixPath(text)
        pattern = pattern_like(path, reference)
        if identify([facts(text)], Pattern(pattern))[0].reference != reference:
            differing[text] = pattern
    # Guessing joins two numbers that could each be the person, and a pattern must choose.
    assert differing == {"101_1001_OD.jpg": "{number}_{side}"}


def test_a_dicom_file_speaks_for_the_jpeg_beside_it():
    stated = Header(is_dicom=True, reference="1001", eye="left", size=(8, 8))
    files = [
        facts("a/IM1.dcm", stated),
        facts("a/IM1.jpg"),
        facts("a/IM1.png", Header(size=(9, 9))),
        facts("b/IM1.jpg"),
    ]
    assert [each.reference for each in identify(files)] == ["1001", "1001", None, None]


def test_the_opening_of_a_file_gives_its_header(tmp_path):
    stated = images.dicom_file([np.zeros((99, 99, 3), np.uint8)], PatientID="1001", PatientName="DEMO^Ama^^Mrs")
    header = read_opening(stated[:2000])
    assert (header.reference, header.patient_name) == ("1001", "Ama DEMO")
    with_exif(tmp_path / "a.jpg", "2026:12:15 08:09:10")
    assert read_opening((tmp_path / "a.jpg").read_bytes()[:120]).taken_at.date() == DAY
