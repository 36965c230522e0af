"""Turn a file into upright 8-bit RGB, judging its format by content alone."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pi_heif
from PIL import Image, ImageFile, ImageOps, JpegImagePlugin, UnidentifiedImageError

from okulo.wording import translatable
from okulo_worker.vision.photo import (
    Photo,
    Side,
    UnreadableImageError,
    check_byte_count,
    check_pixel_count,
    to_eight_bits,
)

FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP", "HEIF")
# Beyond this an eye's optics show nothing more, and a worker's memory would go on growing.
MOST_PIXELS_KEPT = 25_000_000
SAMPLED_420 = 2
START_OF_SCAN, END_OF_JPEG = b"\xff\xda", b"\xff\xd9"
A_PDF = translatable("The file is a PDF document, not a photograph.")
NO_IMAGE = translatable("The file is not a readable image. Use JPEG, PNG, TIFF, WebP, BMP, HEIC or DICOM.")

pi_heif.register_heif_opener(thumbnails=False)
# Our own limit is checked before any pixel is decoded, and has a plainer message.
Image.MAX_IMAGE_PIXELS = None


class Picture(NamedTuple):
    image: Image.Image
    reduced: bool = False
    # As in most JPEGs: the file has one colour for every four of these pixels.
    half_colour: bool = False


def read_file(path: Path) -> bytes:
    try:
        check_byte_count(path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise UnreadableImageError(f"The file can't be opened: {error.strerror}.") from error


@contextmanager
def _explaining_failure(data: bytes) -> Iterator[None]:
    check_byte_count(len(data))
    try:
        yield
    except (UnreadableImageError, MemoryError):
        raise
    except UnidentifiedImageError as error:
        raise UnreadableImageError(A_PDF if data.startswith(b"%PDF") else NO_IMAGE) from error
    except Exception as error:  # Decoders raise almost any type on damaged input.
        raise UnreadableImageError(translatable("The image is damaged or cut short. Copy or take it again.")) from error


def is_dicom(data: bytes) -> bool:
    return data[128:132] == b"DICM"


def page_count(data: bytes) -> int:
    """Count the pictures in a file. A DICOM OCT volume is one."""
    if is_dicom(data):
        return 1
    with _explaining_failure(data):
        image = _open(data)
        return 1 if image.format == "MPO" else getattr(image, "n_frames", 1)


def decode(data: bytes, at_least: int | None = None, page: int = 0) -> Photo:
    """With `at_least`, a JPEG is decoded at the smallest scale that keeps both sides that long."""
    if not is_dicom(data):
        picture = decode_picture(data, at_least, page)
        return Photo(np.asarray(picture.image), reduced=picture.reduced)
    with _explaining_failure(data):
        from okulo_worker.vision.dicom import decode_dicom  # noqa: PLC0415 - pydicom is slow to import

        return decode_dicom(data)


def check_readable(data: bytes) -> Side | None:
    """Returns the eye, if the file states it. A JPEG whose last scan is closed is whole, and needs no decoding."""
    with _explaining_failure(data):
        if not is_dicom(data) and _open(data).format == "JPEG" and data.rfind(END_OF_JPEG) > data.rfind(START_OF_SCAN):
            return None
    return decode(data, at_least=1).eye


def _open(data: bytes) -> ImageFile.ImageFile:
    image = Image.open(io.BytesIO(data), formats=FORMATS)
    check_pixel_count(image.width * image.height)
    # Fed in small blocks, the JPEG decoder leaves its fast path at the end of each.
    image.decodermaxblock = len(data)
    return image


def decode_picture(data: bytes, at_least: int | None = None, page: int = 0) -> Picture:
    """For any format but DICOM."""
    with _explaining_failure(data):
        image: Image.Image = _open(data)
        image.seek(page)
        check_pixel_count(image.width * image.height)
        full_size = image.size
        kept = [max(1, side // _reduction(image)) for side in full_size]
        image.draft("RGB", (at_least, at_least) if at_least and at_least < min(kept) else (kept[0], kept[1]))
        reduced = image.size != full_size
        half_colour = JpegImagePlugin.get_sampling(image) == SAMPLED_420 and not reduced and _reduction(image) == 1
        ImageOps.exif_transpose(image, in_place=True)
        return Picture(_as_rgb(image), reduced, half_colour)


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):
        image = Image.fromarray(to_eight_bits(np.asarray(image), 16))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    if image.mode != "RGB":
        image = image.convert("RGB")
    return image.reduce(factor) if (factor := _reduction(image)) > 1 else image


def _reduction(image: Image.Image) -> int:
    return math.ceil(math.sqrt(image.width * image.height / MOST_PIXELS_KEPT))
