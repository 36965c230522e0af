"""Keeps each training image on disk once it has been decoded and cropped to its field, by the code that serves it."""

import hashlib
from pathlib import Path

import numpy as np

from okulo_vision.decode import decode, read_file
from okulo_vision.field import find_field, resize
from okulo_vision.photo import Pixels

LARGEST = 640


def at_size(square: Pixels, size: int) -> tuple[Pixels, Pixels]:
    """Resizes a cached square, and returns its RGB and its mask."""
    resized = resize(square, size, size)
    return resized[..., :3].copy(), np.where(resized[..., 3] > 127, 255, 0).astype(np.uint8)


class SquareCache:
    """Holds cropped images in a folder, named by their file's path, size and time of change."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def load(self, path: Path) -> Pixels:
        """Returns the image's field as a square of RGB, with the field's mask as a fourth channel."""
        status = path.stat()
        key = hashlib.sha256(f"{path.resolve()} {status.st_size} {status.st_mtime_ns}".encode()).hexdigest()
        stored = self.folder / f"{key[:32]}.npy"
        if stored.exists():
            return np.asarray(np.load(stored))
        rgb = decode(read_file(path), LARGEST).rgb
        field = find_field(rgb)
        square = np.dstack(field.square(rgb, min(LARGEST, field.width_in(rgb))))
        partial = stored.with_suffix(f".{np.random.default_rng().integers(2**62)}.npy")
        np.save(partial, square)
        partial.replace(stored)
        return square
