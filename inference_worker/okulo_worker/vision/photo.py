"""A decoded photograph, and the limits on what may become one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from okulo.wording import translatable

Pixels = NDArray[np.uint8]
Side = Literal["right", "left"]

MAX_BYTES = 250_000_000
MAX_PIXELS = 100_000_000


class UnreadableImageError(Exception):
    """The message is for the person who chose the file."""


@dataclass(frozen=True)
class Photo:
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


def check_pixel_count(count: int) -> None:
    if count > MAX_PIXELS:
        raise UnreadableImageError(translatable("The image is larger than the limit of 100 megapixels."))


def to_eight_bits(samples: NDArray[np.generic], bits: int) -> Pixels:
    scaled = samples.astype(np.float32) * (255 / (2**bits - 1))
    return np.asarray(scaled.round().clip(0, 255), dtype=np.uint8)
