"""Tells whether two files hold one exposure, as when a camera saves it both as JPEG and as DICOM."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from okulo_vision.decode import open_image
from okulo_vision.photo import UnreadableImageError

# Small enough to average out compression, and large enough that the eye's slightest movement shows.
COMPARED_WIDTH = 512
# In grey levels. A camera's own JPEG stays under both. Where a file doesn't, it is kept as a second capture.
MOST_MEAN_DIFFERENCE = 1.5
MOST_LOCAL_DIFFERENCE = 10
MOST_OF_A_SHIFTS_ERROR = 0.7

type Outline = NDArray[np.int16]


def outline_of(content: bytes) -> Outline | None:
    """Gives a small grey copy of a file's only photograph, or None if it holds anything else."""
    try:
        with open_image(content) as file:
            if file.page_count > 1 or file.scans():
                return None
            image = file.picture().image.convert("L")
    except UnreadableImageError:
        return None
    factor = max(2, round(image.width / COMPARED_WIDTH))
    size = (max(1, image.width // factor), max(1, image.height // factor))
    return np.asarray(image.resize(size, Image.Resampling.BOX), np.int16)


def are_one_picture(first: Outline | None, second: Outline | None) -> bool:
    if first is None or second is None or first.shape != second.shape:
        return False
    difference = np.abs(first - second)
    if difference.mean() > MOST_MEAN_DIFFERENCE or difference.max() > MOST_LOCAL_DIFFERENCE:
        return False
    return _lines_up(first, second)


def _lines_up(first: Outline, second: Outline) -> bool:
    """Tests that the middles match better as they lie than a pixel apart, since hazy pictures differ little anyway."""
    height, width = first.shape
    middle = np.s_[height // 3 : 2 * height // 3 + 1, width // 3 : 2 * width // 3 + 1]

    def error(shift: tuple[int, int]) -> float:
        return float(np.square((first - np.roll(second, shift, (0, 1)))[middle], dtype=np.float32).mean())

    return error((0, 0)) <= min(map(error, ((0, 1), (0, -1), (1, 0), (-1, 0)))) * MOST_OF_A_SHIFTS_ERROR
