"""Scanners' own formats. No real export is at hand, so real B-scans are laid out by the VOL format's field list."""

import io
import struct
import sys
from datetime import date

import numpy as np
import pytest
from PIL import Image

from okulo.common.file_headers import read_header, read_opening
from okulo_vision.analyser import shared_analyser
from okulo_vision.decode import check_readable, decode
from okulo_vision.kept_image import anonymise
from okulo_vision.manifest import DEFAULT_MODEL
from okulo_vision.photo import UnreadableImageError
from tests import images

WIDTH = 512
HEIGHT = 384
SCAN_HEADER = 256 + 4 * WIDTH


def vol(scans, pattern=3):
    days = (date(2026, 12, 15) - date(1601, 1, 1)).days
    sizes = struct.pack(
        "<12s3i3d2i2did", b"HSF-OCT-103", WIDTH, len(scans), HEIGHT, 0.01, 0.1, 0.004, 8, 8, 1, 1, 30, 0
    )
    exam = struct.pack(
        "<4sQ2i16s16si24s", b"OS", (days * 86400 + 36000) * 10**7, pattern, SCAN_HEADER, b"1", b"", 1, b"1001"
    )
    parts = [(sizes + exam).ljust(2048, b"\0"), bytes(64)]
    for scan in scans:
        reflected = (np.exp(scan / 255 * 8.285 - 8.3) - 2.44e-4).astype("<f4")
        reflected[0, 0] = np.finfo(np.float32).max
        head = struct.pack("<12si4d2i", b"HSF-BS-103", SCAN_HEADER, 0, 0, 1, 1, 1, 256)
        parts += [head.ljust(SCAN_HEADER, b"\0"), reflected.tobytes()]
    return b"".join(parts)


def test_a_vol_file_gives_what_its_scans_give_as_dicom(shared_data):
    paths = sorted((shared_data / "oct" / "images").glob("DME-*"))[:2]
    scans = [np.asarray(Image.open(each).convert("L").resize((WIDTH, HEIGHT))) for each in paths]
    content = vol(scans)
    decoded = np.stack(decode(content).scans)
    assert np.abs(decoded.astype(int) - scans)[:, 1:].max() <= 1
    assert decoded[0, 0, 0] == 0
    analyser = shared_analyser(DEFAULT_MODEL, "oct")
    raw, standard = (analyser.analyse_bytes(each).summary() for each in (content, images.oct_volume(paths)))
    assert (raw["modality"], raw["oct_label"], raw["triage"]) == ("oct", standard["oct_label"], standard["triage"])
    assert anonymise(content, is_scan=True).slices == 2
    for header in (read_header(io.BytesIO(content)), read_opening(content[:6144])):
        assert (header.reference, header.eye, header.taken_at.date()) == ("1001", "left", date(2026, 12, 15))


BLANK = [np.zeros((HEIGHT, WIDTH))]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (lambda: vol(BLANK)[:-9], "cut short"),
        (lambda: vol([]), "damaged"),
        (lambda: vol(BLANK, pattern=2), "optic disc"),
        (lambda: b"CMDb" + bytes(200), "Heidelberg E2E"),
        (lambda: b"FOCTFDA" + bytes(200), "Topcon"),
    ],
)
def test_what_cannot_be_read_is_refused_by_name(content, words):
    with pytest.raises(UnreadableImageError, match=words):
        check_readable(content())


def test_without_the_extra_a_vol_file_says_what_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "eyepy.io.he.vol_reader", None)
    with pytest.raises(UnreadableImageError, match="heidelberg extra"):
        check_readable(vol(BLANK))
