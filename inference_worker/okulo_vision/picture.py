"""Gives each format's pages one form: 8-bit sRGB, and no larger than is worth keeping."""

import math
from typing import NamedTuple, Protocol

import numpy as np
from PIL import Image

from okulo_vision.colour import to_srgb
from okulo_vision.photo import Photo, Pixels, Side

# Beyond this an eye's optics show nothing more, and a worker's memory would go on growing.
MOST_PIXELS_KEPT = 25_000_000
ROWS_AT_ONCE = 128


class Picture(NamedTuple):
    """Holds one decoded page, and what decoding learnt of its resolution."""

    image: Image.Image
    reduced: bool = False
    # As in most JPEGs: the file has one colour for every four of these pixels.
    half_colour: bool = False


class Pages(Protocol):
    """Says what a format's reader offers. Making one reads headers and checks the limits, but decodes nothing."""

    count: int
    eye: Side | None
    # The most bytes that decoding takes at once, with the file itself.
    memory: int

    def picture(self, page: int, at_least: int | None) -> Picture: ...

    def scans(self) -> list[Pixels]:
        """Decode all B-scans, where the file says that it is OCT. They are then its one page."""


def photo_of(pages: Pages, page: int, at_least: int | None) -> Photo:
    if scans := pages.scans():
        middle = scans[len(scans) // 2]
        return Photo(np.dstack([middle] * 3) if middle.ndim == 2 else middle, pages.eye, scans=scans)
    picture = pages.picture(page, at_least)
    return Photo(np.asarray(picture.image), pages.eye, picture.reduced)


def reduction(image: Image.Image) -> int:
    """Give the factor by which each side must shrink."""
    return math.ceil(math.sqrt(image.width * image.height / MOST_PIXELS_KEPT))


def normalise(image: Image.Image, profile: bytes | None) -> Image.Image:
    """Make any 8-bit picture opaque, sRGB and small enough to keep."""
    factor = reduction(image)
    if factor == 1:
        return to_srgb(_on_black(image), profile)
    # Each step copies its input, so a huge picture goes through them a band at a time.
    small = Image.new("RGB", (math.ceil(image.width / factor), math.ceil(image.height / factor)))
    for row in range(0, small.height, ROWS_AT_ONCE):
        band = image.crop((0, row * factor, image.width, min((row + ROWS_AT_ONCE) * factor, image.height)))
        small.paste(to_srgb(_on_black(band), profile).reduce(factor), (0, row))
    return small


def _on_black(image: Image.Image) -> Image.Image:
    if not image.has_transparency_data:
        return image.convert("RGB") if image.mode == "P" else image
    see_through = image if image.mode in {"RGBA", "LA"} else image.convert("RGBA")
    opaque = Image.new(see_through.mode.removesuffix("A"), image.size)
    opaque.paste(see_through, mask=see_through)
    return opaque
