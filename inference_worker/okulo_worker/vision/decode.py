"""Turn a file into upright 8-bit RGB, judging its format by content alone."""

import io
import math
from pathlib import Path

import numpy as np
import pi_heif
from PIL import Image, ImageOps, JpegImagePlugin, UnidentifiedImageError

from okulo.wording import translatable
from okulo_worker.vision.photo import Photo, UnreadableImageError, check_byte_count, check_pixel_count, to_eight_bits

FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP", "HEIF")
# Beyond this an eye's optics show nothing more, and a worker's memory would go on growing.
MOST_PIXELS_KEPT = 25_000_000
SAMPLED_420 = 2
A_PDF = translatable("The file is a PDF document, not a photograph.")
NO_IMAGE = translatable("The file is not a readable image. Use JPEG, PNG, TIFF, WebP, BMP, HEIC or DICOM.")

pi_heif.register_heif_opener(thumbnails=False)
# Our own limit is checked before any pixel is decoded, and has a plainer message.
Image.MAX_IMAGE_PIXELS = None


def read_file(path: Path) -> bytes:
    try:
        check_byte_count(path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise UnreadableImageError(f"The file can't be opened: {error.strerror}.") from error


def decode(data: bytes, at_least: int | None = None) -> Photo:
    """With `at_least`, a JPEG is decoded at the smallest scale that keeps both sides that long."""
    check_byte_count(len(data))
    try:
        if data[128:132] == b"DICM":
            from okulo_worker.vision.dicom import decode_dicom  # noqa: PLC0415 - pydicom is slow to import

            return decode_dicom(data)
        return _decode_picture(data, at_least)
    except (UnreadableImageError, MemoryError):
        raise
    except UnidentifiedImageError as error:
        raise UnreadableImageError(A_PDF if data.startswith(b"%PDF") else NO_IMAGE) from error
    except Exception as error:  # Decoders raise almost any type on damaged input.
        raise UnreadableImageError(translatable("The image is damaged or cut short. Copy or take it again.")) from error


def _decode_picture(data: bytes, at_least: int | None) -> Photo:
    image: Image.Image = Image.open(io.BytesIO(data), formats=FORMATS)
    check_pixel_count(image.width * image.height)
    full_size = image.size
    kept = [max(1, side // _reduction(image)) for side in full_size]
    image.draft("RGB", (at_least, at_least) if at_least and at_least < min(kept) else (kept[0], kept[1]))
    reduced = image.size != full_size
    half_colour = JpegImagePlugin.get_sampling(image) == SAMPLED_420 and not reduced and _reduction(image) == 1
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I"):
        image = Image.fromarray(to_eight_bits(np.asarray(image), 16))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    if image.mode != "RGB":
        image = image.convert("RGB")
    if (factor := _reduction(image)) > 1:
        image = image.reduce(factor)
    return Photo(np.asarray(image), reduced=reduced, half_colour=half_colour)


def _reduction(image: Image.Image) -> int:
    return math.ceil(math.sqrt(image.width * image.height / MOST_PIXELS_KEPT))
