"""The copy of an image that is kept: pixels only, and only those of the retina."""

import io
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from okulo_worker.vision.decode import decode
from okulo_worker.vision.field import find_field
from okulo_worker.vision.photo import Pixels
from okulo_worker.vision.scan import clean_scan

# Full colour resolution keeps the smallest red lesions. Where the file had only half, finer steps serve better.
FULL_COLOUR = (cv2.IMWRITE_JPEG_QUALITY, 93, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444)
HALF_COLOUR = (cv2.IMWRITE_JPEG_QUALITY, 94, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_420)


class KeptImage(NamedTuple):
    """A JPEG with all around the field black, or a pack of JPEGs with one for each B-scan."""

    content: bytes
    slices: int = 0


def anonymise(data: bytes, *, is_scan: bool = False) -> KeptImage:
    """Built from pixels alone, so no tag can come along."""
    photo = decode(data)
    if photo.scans or is_scan:
        scans = photo.scans or [photo.rgb]
        return KeptImage(pack(_jpeg(clean_scan(scan), FULL_COLOUR) for scan in scans), len(scans))
    field = cv2.cvtColor(find_field(photo.rgb).cut_out(photo.rgb), cv2.COLOR_RGB2BGR)
    return KeptImage(_jpeg(np.asarray(field), HALF_COLOUR if photo.half_colour else FULL_COLOUR))


def _jpeg(pixels: Pixels, settings: Sequence[int]) -> bytes:
    return cv2.imencode(".jpg", pixels, settings)[1].tobytes()


def pack(files: Iterable[bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for number, content in enumerate(files):
            archive.writestr(zipfile.ZipInfo(str(number)), content)
    return buffer.getvalue()


def unpack(packed: bytes) -> Iterator[bytes]:
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        yield from map(archive.read, archive.namelist())
