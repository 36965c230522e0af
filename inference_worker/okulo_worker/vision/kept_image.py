"""The copy of an image that is kept: pixels only, and only those of the retina."""

import io
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from okulo_worker.vision.decode import Picture, decode, decode_picture, is_dicom
from okulo_worker.vision.field import Field, find_field
from okulo_worker.vision.scan import clean_scan

# Full colour resolution keeps the smallest red lesions. Where the file had only half, finer steps serve better.
FULL_COLOUR = {"quality": 93, "subsampling": "4:4:4"}
HALF_COLOUR = {"quality": 94, "subsampling": "4:2:0"}


class KeptImage(NamedTuple):
    """A JPEG with all around the field black, or a pack of JPEGs with one for each B-scan."""

    content: bytes
    slices: int = 0


def anonymise(
    data: bytes, field: Field | None = None, *, is_scan: bool = False, pages: Sequence[int] = (0,)
) -> KeptImage:
    """Built from pixels alone, so no tag can come along. Give the field if it has been found already."""
    if is_scan or is_dicom(data):
        photo = decode(data, page=pages[0])
        if photo.scans or is_scan:
            scans = photo.scans or [decode(data, page=page).rgb for page in pages]
            return KeptImage(pack(_jpeg(Image.fromarray(clean_scan(scan)), FULL_COLOUR) for scan in scans), len(scans))
        picture = Picture(Image.fromarray(photo.rgb))
    else:
        picture = decode_picture(data, page=pages[0])
    retina = (field or find_field(np.asarray(picture.image))).cut_out(picture.image)
    return KeptImage(_jpeg(retina, HALF_COLOUR if picture.half_colour else FULL_COLOUR))


def _jpeg(image: Image.Image, settings: Mapping[str, object]) -> bytes:
    # Pillow would copy the source's comment into the new file.
    image.info.clear()
    image.save(buffer := io.BytesIO(), "JPEG", **settings)
    return buffer.getvalue()


def pack(files: Iterable[bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for number, content in enumerate(files):
            archive.writestr(zipfile.ZipInfo(str(number)), content)
    return buffer.getvalue()


def unpack(packed: bytes) -> Iterator[bytes]:
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        yield from map(archive.read, archive.namelist())
