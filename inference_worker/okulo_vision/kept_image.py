"""Makes the copy of an image that is kept: pixels only, and only those of the retina."""

import io
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from okulo_vision.decode import open_image
from okulo_vision.field import Field, find_field
from okulo_vision.photo import Pixels
from okulo_vision.scan import clean_scan

# Full colour resolution keeps the smallest red lesions. Where the file had only half, finer steps serve better.
FULL_COLOUR = {"quality": 93, "subsampling": "4:4:4"}
HALF_COLOUR = {"quality": 94, "subsampling": "4:2:0"}


class KeptImage(NamedTuple):
    """Holds a JPEG with all around the field black, or a pack of JPEGs with one for each B-scan."""

    content: bytes
    slices: int = 0


def anonymise(
    data: bytes, field: Field | None = None, *, is_scan: bool = False, pages: Sequence[int] = (0,)
) -> KeptImage:
    """Make the kept copy of one photograph page, or of some OCT pages, from pixels alone so that no tag comes along.

    Give the field if it has been found already.
    """
    with open_image(data) as file:
        if scans := file.scans():
            return _scan_pack(scans, len(scans))
        if is_scan:
            return _scan_pack((file.photo(page).rgb for page in pages), len(pages))
        picture = file.picture(pages[0])
        retina = (field or find_field(np.asarray(picture.image))).cut_out(picture.image)
        return KeptImage(_jpeg(retina, HALF_COLOUR if picture.half_colour else FULL_COLOUR))


def _scan_pack(scans: Iterable[Pixels], count: int) -> KeptImage:
    return KeptImage(pack(_jpeg(Image.fromarray(clean_scan(scan)), FULL_COLOUR) for scan in scans), count)


def _jpeg(image: Image.Image, settings: Mapping[str, object]) -> bytes:
    # Pillow would copy the source's comment into the new file.
    image.info.clear()
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", **settings)
    return buffer.getvalue()


def pack(files: Iterable[bytes]) -> bytes:
    """Join files into one uncompressed ZIP, in order and with no names or dates of their own."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for number, content in enumerate(files):
            archive.writestr(zipfile.ZipInfo(str(number)), content)
    return buffer.getvalue()


def unpack(packed: bytes) -> Iterator[bytes]:
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        yield from map(archive.read, archive.namelist())
