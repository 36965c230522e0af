"""The copy of an image that is kept: pixels only, and only those of the retina."""

import io
import zipfile
from collections.abc import Iterable, Iterator

import cv2

from okulo_worker.vision.decode import decode
from okulo_worker.vision.field import find_field
from okulo_worker.vision.scan import clean_scan

# Full colour resolution keeps the smallest red lesions.
JPEG = (cv2.IMWRITE_JPEG_QUALITY, 93, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444)


def anonymise(data: bytes, *, is_scan: bool = False) -> tuple[bytes, int]:
    """Built from pixels alone, so no tag can come along. Returns the file and its number of B-scans.

    A photograph becomes a JPEG with all around the field black. A scan becomes a pack of JPEGs.
    """
    photo = decode(data)
    if photo.scans or is_scan:
        scans = photo.scans or [photo.rgb]
        return pack(cv2.imencode(".jpg", clean_scan(scan), JPEG)[1].tobytes() for scan in scans), len(scans)
    field = find_field(photo.rgb).cut_out(photo.rgb)
    return cv2.imencode(".jpg", cv2.cvtColor(field, cv2.COLOR_RGB2BGR, field), JPEG)[1].tobytes(), 0


def pack(files: Iterable[bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for number, content in enumerate(files):
            archive.writestr(zipfile.ZipInfo(str(number)), content)
    return buffer.getvalue()


def unpack(packed: bytes) -> Iterator[bytes]:
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        yield from map(archive.read, archive.namelist())
