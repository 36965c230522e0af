"""Tells whether two files hold one exposure, as when a camera saves it both as JPEG and as DICOM."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from okulo_vision.decode import open_image
from okulo_vision.photo import UnreadableImageError

# Small enough to average out compression, and large enough that the eye's slightest movement shows.
COMPARED_WIDTH = 512
# In grey levels. Lossy JPEG stays well under both, and a shift of one part in 500 goes over the second.
MOST_MEAN_DIFFERENCE = 1.5
MOST_LOCAL_DIFFERENCE = 10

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
    return bool(difference.mean() <= MOST_MEAN_DIFFERENCE and difference.max() <= MOST_LOCAL_DIFFERENCE)
