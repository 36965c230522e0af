"""The copy of a photograph that is kept: pixels only, and only those of the retinal field."""

import io

from PIL import Image

from okulo_worker.vision.decode import decode
from okulo_worker.vision.field import find_field


def anonymise(data: bytes) -> bytes:
    """A JPEG built from pixels alone, so no tag can come along, with all around the field black."""
    rgb = decode(data).rgb
    field = find_field(rgb)
    left, top, right, bottom = field.box(rgb)
    buffer = io.BytesIO()
    # Full colour resolution keeps the smallest red lesions.
    Image.fromarray(field.blank_outside(rgb)[top:bottom, left:right]).save(buffer, "JPEG", quality=93, subsampling=0)
    return buffer.getvalue()
