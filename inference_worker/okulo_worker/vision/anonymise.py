"""The copy of a photograph that is kept: pixels only, and only those of the retinal field."""

import cv2

from okulo_worker.vision.decode import decode
from okulo_worker.vision.field import find_field

# Full colour resolution keeps the smallest red lesions.
JPEG = (cv2.IMWRITE_JPEG_QUALITY, 93, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444)


def anonymise(data: bytes) -> bytes:
    """A JPEG built from pixels alone, so no tag can come along, with all around the field black."""
    rgb = decode(data).rgb
    field = find_field(rgb).cut_out(rgb)
    return cv2.imencode(".jpg", cv2.cvtColor(field, cv2.COLOR_RGB2BGR, field), JPEG)[1].tobytes()
