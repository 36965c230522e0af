import io
import os
from datetime import UTC, date, datetime
from pathlib import PurePosixPath

import numpy as np
import pytest
from PIL import ExifTags, Image

from okulo.common.file_headers import Header
from okulo.common.file_identity import FileFacts, group_visits, identify, identify_files
from tests import images

COPIED = datetime(2027, 1, 5, 12, tzinfo=UTC)
R = "right"
L = "left"
DAY = "2026-12-15"
PATHS = {
    "1001_OD_20261215.jpg": ("1001", R, DAY),
    "1001-os-2026-12-15.JPG": ("1001", L, DAY),
    "20261215_1001_OD.jpg": ("1001", R, DAY),
    "20261215_103045_1001_OD.jpg": ("1001", R, DAY),
    "1001_20261215.jpg": ("1001", None, DAY),
    "2026-12-15/8001/8001_OD.jpg": ("8001", R, DAY),
    "2026/12/15/8001/left.png": ("8001", L, DAY),
    "8001/15.12.2026/OS/1.jpg": ("8001", L, DAY),
    "2026-12-15 Kumasi/8001 Ama Demo/IMG_0041.jpg": ("8001", None, DAY),
    "7001/OD/IM0001.jpg": ("7001", R, None),
    "7001/Left Eye/001/IM0001": ("7001", L, None),
    "7001/001_OD.jpg": ("7001", R, None),
    "7001_OS/OS0005.jpg": ("7001", L, None),
    "Demo_Ama_7001/R.jpg": ("7001", R, None),
    "patient_07/OD.jpg": ("07", R, None),
    "7001_20261215_103045_Color_R_001.jpg": ("7001", R, DAY),
    "Demo_Ama_7001_19650302_15Dec2026_Color_L_002.jpg": ("7001", L, DAY),
    "7002_RightEye.jpg": ("7002", R, None),
    "7002 left eye (2).jpg": ("7002", L, None),
    "10003_left.jpeg": ("10003", L, None),
    "100_l1.webp": ("100", L, None),
    "1222_OD_f_1.webp": ("1222", R, None),
    "1222_OI_f_2.webp": ("1222", L, None),
    "1001OD.jpg": ("1001", R, None),
    "1001L.jpg": ("1001", L, None),
    "T-1001_OD.jpg": ("T-1001", R, None),
    "T-1001-OS-2.jpg": ("T-1001", L, None),
    "26-0042_OD.jpg": ("26-0042", R, None),
    "000123_OD.jpg": ("000123", R, None),
    "MRN5521.jpg": ("MRN5521", None, None),
    "cam2_1001_2_OD.jpg": ("1001", R, None),
    "101_1001_OD.jpg": ("101_1001", R, None),
    "Demo_L_1001_OD.jpg": ("1001", R, None),
    "1234/8001_OD.jpg": ("8001", R, None),
    "1001_OD_12-15-2026.jpg": ("1001", R, DAY),
    "1001_OD_03-04-2026.jpg": ("1001", R, None),
    "backup 2026-12-15/1001_OD.jpg": ("1001", R, None),
    "IMG_0041.jpg": (None, None, None),
    "IMG_0041_OD.jpg": (None, R, None),
    "DSC00041_L.jpg": (None, L, None),
    "OD0005.jpg": (None, R, None),
    "OS0032EY.webp": (None, L, None),
    "OD-1005.jpg": (None, R, None),
    "1001.jpg": (None, None, None),
    "2_left.jpg": (None, L, None),
    "IMG_20261215_103045.jpg": (None, None, DAY),
    "20261215_0001.jpg": (None, None, DAY),
    "20261215_OD_001.jpg": (None, R, DAY),
    "15122026_OD.jpg": (None, R, DAY),
    "2026-12-15/OD/IM0001.jpg": (None, R, DAY),
    "2026/IMG_0041.jpg": (None, None, None),
    "2026-12/IMG_0041.jpg": (None, None, None),
    "DCIM/100CANON/IMG_0041.jpg": (None, None, None),
    "DCIM/100_PANA/P1000041.jpg": (None, None, None),
    "Batch 2041/OD.jpg": (None, R, None),
    "what is left over/a.jpg": (None, None, None),
    "7001/0412_OD.jpg": (None, R, None),
    "test_IDRiD_008.jpg": (None, None, None),
    "34723fae6475.webp": (None, None, None),
}


def named(*paths):
    return identify([FileFacts(PurePosixPath("/home/nurse", path), Header(), COPIED) for path in paths])


@pytest.mark.parametrize("path", PATHS)
def test_names_and_folders(path):
    reference, eye, day = PATHS[path]
    [found] = named(path)
    assert (found.reference, found.eye, str(found.day)) == (reference, eye, day or str(COPIED.date()))


@pytest.mark.parametrize(
    ("paths", "visits"),
    [
        (["1001_OD.jpg", "1002_OD.jpg", "1001_OS.jpg"], [[0, 2], [1]]),
        (["1001_OD_20261215.jpg", "1001_OS_20251215.jpg"], [[0], [1]]),
        (["1001_OD_03-04-2026.jpg", "1001_OS_03-04-2026.jpg", "1001_OD_05-06-2025.jpg"], [[0, 1], [2]]),
        (["7_left.jpg", "7_right.jpg"], [[0, 1]]),
        (["Ama/1_OD.jpg", "Ama/1_OS.jpg", "Kofi/1_OD.jpg", "Kofi/1_OS.jpg"], [[0], [1], [2], [3]]),
        (["IMG_0041.jpg", "IMG_0042.jpg"], [[0], [1]]),
    ],
)
def test_grouping(paths, visits):
    assert group_visits(named(*paths)) == visits


@pytest.mark.parametrize(
    "paths", [["0141_OD.jpg", "0142_OS.jpg", "0143_OD.jpg"], [f"4711/IMG_{number}.jpg" for number in range(40)]]
)
def test_neighbours_show_a_number_to_be_nobody(paths):
    assert {each.reference for each in named(*paths)} == {None}


def with_exif(path, taken):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
    buffer = io.BytesIO()
    Image.new("RGB", (8, 8)).save(buffer, "JPEG", exif=exif)
    path.write_bytes(buffer.getvalue())


def test_dicom_comes_before_the_name_and_the_name_before_exif(tmp_path):
    frames = [np.zeros((8, 8, 3), np.uint8)]
    stated = images.dicom_file(frames, PatientID="T-1001", StudyDate="20231108", ImageLaterality="R")
    (tmp_path / "1_2002_OS_20261215.dcm").write_bytes(stated)
    (tmp_path / "2_2002_OS_20261215.dcm").write_bytes(
        images.dicom_file(frames, PatientID="ANONYMOUS", StudyDate="99991231")
    )
    with_exif(tmp_path / "3_2002_OS_20261215.jpg", "2025:06:07 08:09:10")
    with_exif(tmp_path / "4_2002_OS.jpg", "2025:06:07 08:09:10")
    with_exif(tmp_path / "5_2002_OS.jpg", "0000:00:00 00:00:00")
    (tmp_path / "6_2002_OS.dcm").write_bytes(stated[:140])
    paths = sorted(tmp_path.iterdir())
    for path in paths:
        os.utime(path, (COPIED.timestamp(),) * 2)
    days = [date(2026, 12, 15), date(2026, 12, 15), date(2025, 6, 7), COPIED.date(), COPIED.date()]
    assert [(each.reference, each.eye, each.day) for each in identify_files(paths)] == [
        ("T-1001", R, date(2023, 11, 8)),
        *(("2002", L, day) for day in days),
    ]
