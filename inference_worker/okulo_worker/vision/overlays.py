"""Transparent pictures that the viewer lays over a photograph."""

import io

import cv2
import numpy as np
from PIL import Image

from okulo_worker.vision.photo import Pixels

# None of them is a colour of the retina.
COLOURS = {
    "microaneurysm": (0, 229, 255),
    "haemorrhage": (105, 255, 110),
    "hard_exudate": (90, 140, 255),
    "soft_exudate": (255, 255, 255),
}


def heat_overlay(heat_map: Pixels) -> bytes:
    overlay = Image.new("RGBA", heat_map.shape[::-1], (0, 229, 255))
    overlay.putalpha(Image.fromarray(heat_map))
    return _png(overlay)


def outline_overlay(kind: str, mask: Pixels) -> bytes:
    """A ring a little outside each lesion, which leaves the lesion itself in view."""
    gap = max(3, mask.shape[1] // 300) | 1
    inner, outer = (cv2.dilate(mask, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (n, n))) for n in (gap, 2 * gap + 1))
    overlay = Image.fromarray(np.asarray(outer - inner, dtype=np.uint8))
    overlay.putpalette([0, 0, 0, *COLOURS[kind]])
    overlay.info["transparency"] = 0
    return _png(overlay)


def _png(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    return buffer.getvalue()
