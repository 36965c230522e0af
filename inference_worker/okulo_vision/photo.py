"""Defines a decoded photograph, and the limits on what may become one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from okulo_vision.wording import translatable

Pixels = NDArray[np.uint8]
Side = Literal["right", "left"]

MAX_BYTES = 250_000_000
MAX_PIXELS = 100_000_000
MAX_SIDE = 30_000
MAX_PAGES = 512
# Over all of a file's pages. A dense OCT cube of 500 scans, each 500 by 1,536, has 384 million.
MAX_TOTAL_PIXELS = 400_000_000
# What decoding one file may take. With the models, a process of two threads then stays under 1 GB.
MAX_MEMORY = 560_000_000


class UnreadableImageError(Exception):
    """Raised for a file that can't be used as an image. The message is for the person who chose it."""


@dataclass(frozen=True)
class Photo:
    """Holds one page's pixels, ready for analysis. `reduced` says that the file has more detail than this."""

    rgb: Pixels
    eye: Side | None = None
    reduced: bool = False
    # Where the file says that it is OCT: all its B-scans, grey or RGB.
    scans: Sequence[Pixels] = ()


def check_byte_count(count: int) -> None:
    if count == 0:
        raise UnreadableImageError(translatable("The file is empty."))
    if count > MAX_BYTES:
        raise UnreadableImageError(translatable("The file is larger than the limit of 250 MB."))


def check_page_count(count: int) -> None:
    if count > MAX_PAGES:
        raise UnreadableImageError(translatable("The file holds more than the limit of 512 pages or scans."))


def check_page_sizes(sizes: Sequence[tuple[int, int]]) -> None:
    for width, height in sizes:
        if width * height > MAX_PIXELS:
            raise UnreadableImageError(translatable("The image is larger than the limit of 100 megapixels."))
        if max(width, height) > MAX_SIDE:
            raise UnreadableImageError(translatable("The image is longer than the limit of 30,000 pixels a side."))
    if sum(width * height for width, height in sizes) > MAX_TOTAL_PIXELS:
        raise UnreadableImageError(translatable("The file's pages together are over the limit of 400 megapixels."))


def check_memory(needed: int) -> None:
    if needed > MAX_MEMORY:
        raise UnreadableImageError(
            translatable("The image is too large to read in this format. Save it smaller, or as an ordinary JPEG.")
        )
