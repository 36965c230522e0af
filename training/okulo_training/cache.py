"""Keeps each training image on disk once it has been decoded and cropped to its field, by the code that serves it."""

import hashlib
from pathlib import Path
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from okulo_training.examples import Example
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
        return np.asarray(np.load(self._prepare(path)))

    def landmarks(self, example: Example) -> NDArray[np.float64]:
        """Returns the disc and the fovea as fractions of the square's side, or NaN where they are unknown."""
        low, high = np.load(self._prepare(example.path).with_suffix(".box.npy"))
        return np.asarray((example.landmarks - low) / (high - low))

    def _prepare(self, path: Path) -> Path:
        status = path.stat()
        key = hashlib.sha256(f"{path.resolve()} {status.st_size} {status.st_mtime_ns}".encode()).hexdigest()
        stored = self.folder / f"{key[:32]}.npy"
        box = stored.with_suffix(".box.npy")
        if not box.exists():
            rgb = decode(read_file(path), LARGEST).rgb
            field = find_field(rgb)
            _save(stored, np.dstack(field.square(rgb, min(LARGEST, field.width_in(rgb)))))
            _save(box, np.reshape(field.box(rgb), (2, 2)) / rgb.shape[1::-1])
        return stored


def _save(path: Path, values: NDArray[np.generic]) -> None:
    """Writes a file whole or not at all, since several processes fill the cache."""
    partial = path.with_suffix(f".{uuid4().hex}.npy")
    np.save(partial, values)
    partial.replace(path)
