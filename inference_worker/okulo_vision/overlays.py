"""Draws the transparent pictures that the viewer lays over a photograph."""

import io
import zlib

import cv2
import numpy as np
from PIL import Image

from okulo_vision.photo import Pixels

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
    """Draws a ring a little outside each lesion, which leaves the lesion itself in view."""
    gap = max(3, mask.shape[1] // 300) | 1
    edges, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    rings = cv2.drawContours(np.zeros_like(mask), edges, -1, (1,), 2 * gap)
    rings = cv2.drawContours(rings, edges, -1, (0,), gap - 1)
    overlay = Image.fromarray(np.asarray(cv2.subtract(rings, mask), dtype=np.uint8))
    overlay.putpalette([0, 0, 0, *COLOURS[kind]])
    return _png(overlay, transparency=0, compress_type=zlib.Z_RLE)


def _png(image: Image.Image, **options: int) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "PNG", **options)
    return buffer.getvalue()
