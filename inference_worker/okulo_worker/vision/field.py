"""Find the retinal field, so that nothing later depends on image size, padding or what is printed around it."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from okulo_worker.vision.photo import Pixels

SEARCH_SIZE = 256
# Shapes thinner than this share of the field are lettering, labels or the camera's notch.
THINNEST_PART = 0.3
# A round field cut off at top and bottom fills up to about 0.92 of its box.
BORDERLESS_FILL = 0.96
# A field this close to the frame reaches it. Otherwise each search of a cut-out field would trim it a little more.
TOUCHING = 2
WHITE = 225
NEARLY_BLACK = 8


@dataclass(frozen=True)
class Field:
    """A convex outline, as (x, y) fractions of the photograph's width and height."""

    outline: NDArray[np.float32]

    def box(self, image: Pixels | Image.Image) -> tuple[int, int, int, int]:
        size = image.size if isinstance(image, Image.Image) else image.shape[1::-1]
        left, top = np.floor(self.outline.min(axis=0) * size).clip(0).astype(int)
        right, bottom = np.ceil(self.outline.max(axis=0) * size).clip(1, size).astype(int)
        return int(left), int(top), int(right), int(bottom)

    def width_in(self, image: Pixels) -> int:
        left, top, right, bottom = self.box(image)
        return max(right - left, bottom - top)

    def crop(self, image: Pixels, size: int) -> Pixels:
        """The field's box stretched to a square, which also undoes any squashing of the file."""
        left, top, right, bottom = self.box(image)
        return resize(image[top:bottom, left:right], size, size)

    def uncrop(self, square: Pixels, photograph: Pixels) -> Pixels:
        """A one-channel map of the square, put back where the field lies in the photograph."""
        left, top, right, bottom = self.box(photograph)
        whole = np.zeros(photograph.shape[:2], np.uint8)
        whole[top:bottom, left:right] = resize(square, right - left, bottom - top)
        return whole

    def square(self, rgb: Pixels, size: int) -> tuple[Pixels, Pixels]:
        mask = self._mask(size, size)
        return keep_inside(self.crop(rgb, size), mask), mask

    def cut_out(self, photograph: Image.Image) -> Image.Image:
        """The field at the photograph's own resolution, on black."""
        retina = photograph.crop(self.box(photograph))
        (width, height), corners = retina.size, self._corners(*retina.size)
        # From the top, so that the way in from the frame doesn't cross the field.
        outline = np.roll(corners, -corners[:, 1].argmin(), axis=0).tolist()
        # Once round the frame and once round the field, which encloses only what lies between them.
        frame = [(-2, -2), (width + 2, -2), (width + 2, height + 2), (-2, height + 2), (-2, -2)]
        ImageDraw.Draw(retina).polygon([*frame, *map(tuple, [*outline, outline[0]])], fill=0)
        return retina

    def _mask(self, width: int, height: int) -> Pixels:
        return np.asarray(cv2.fillPoly(np.zeros((height, width), np.uint8), [self._corners(width, height)], (255,)))

    def _corners(self, width: int, height: int) -> NDArray[np.int32]:
        low, high = self.outline.min(axis=0), self.outline.max(axis=0)
        return np.asarray(np.round((self.outline - low) / (high - low) * (width, height) - 0.5), np.int32)


def resize(image: Pixels, width: int, height: int) -> Pixels:
    # Halving first averages like INTER_AREA at any ratio, in a fraction of its time.
    while image.shape[1] >= 2 * width and image.shape[0] >= 2 * height:
        even = image[: image.shape[0] // 2 * 2, : image.shape[1] // 2 * 2]
        image = np.asarray(cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return np.asarray(cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR))


def keep_inside(image: Pixels, mask: Pixels) -> Pixels:
    return np.asarray(cv2.copyTo(image, mask))


def find_field(rgb: Pixels) -> Field:
    """Where no border shows, the field is the inscribed ellipse, which still leaves out the corners."""
    rough = _search(rgb)
    width = rough.width_in(rgb)
    if width > 0.6 * max(rgb.shape[:2]):
        return rough
    # A small field's outline is coarse, so look again more closely.
    size, box = np.array(rgb.shape[1::-1]), np.reshape(rough.box(rgb), (2, 2))
    low, high = (box + np.array([[-1], [1]]) * (width // 8)).clip(0, size)
    close = _search(rgb[low[1] : high[1], low[0] : high[0]])
    return Field(((low + close.outline * (high - low)) / size).astype(np.float32))


def _search(rgb: Pixels) -> Field:
    scale = SEARCH_SIZE / max(rgb.shape[:2])
    width, height = max(2, round(rgb.shape[1] * scale)), max(2, round(rgb.shape[0] * scale))
    body = _without_thin_parts(_foreground(resize(rgb, width, height)))
    contours, _ = cv2.findContours(body, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not contours or cv2.countNonZero(body) < 0.01 * body.size:
        return WHOLE_FRAME
    centres = cv2.convexHull(np.concatenate(contours)).reshape(-1, 2).astype(np.float32)
    low, high = centres.min(axis=0), centres.max(axis=0)
    if (high - low).min() < 4:
        return WHOLE_FRAME
    size = np.array((width, height))
    start, end = np.where(low <= TOUCHING, 0, low) / size, np.where(high + 1 >= size - TOUCHING, size, high + 1) / size
    if cv2.contourArea(centres) > BORDERLESS_FILL * np.prod(high - low):
        return _ellipse(start, end)
    return Field((start + (centres - low) / (high - low) * (end - start)).astype(np.float32))


def _foreground(small: Pixels) -> Pixels:
    red, green, blue = cv2.split(small)
    brightest, darkest = cv2.max(cv2.max(red, green), blue), cv2.min(cv2.min(red, green), blue)
    # Padding, and any black frame inside it, are both surround.
    brightest[_padding(np.asarray(darkest), np.asarray(brightest))] = 0
    floor, peak = np.percentile(brightest[::2, ::2], (2, 98))
    floor = min(floor, 0.25 * peak, 40)
    lit = (brightest > floor + np.clip(0.07 * (peak - floor), 3, 12)).astype(np.uint8)
    # Dropping hairlines first stops a printed frame from enclosing the surround when holes are filled.
    lit = np.asarray(cv2.morphologyEx(lit, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)))
    contours, _ = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return np.asarray(cv2.drawContours(lit, contours, -1, (1,), cv2.FILLED))


def _padding(darkest: Pixels, brightest: Pixels) -> NDArray[np.bool_]:
    """The flat white or grey that most corners share."""
    corners = ([0, 0, -1, -1], [0, -1, 0, -1])
    level = int(np.median(brightest[corners]))
    flat = darkest > WHITE if level > WHITE else (darkest >= max(level - 4, 0)) & (brightest <= level + 4)
    if level < NEARLY_BLACK or flat[corners].sum() < 3:
        return np.zeros(flat.shape, bool)
    _, labels = cv2.connectedComponents(flat.astype(np.uint8))
    padding = np.isin(labels, labels[corners]) & (labels > 0)
    return np.asarray(cv2.dilate(padding.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0)


def _without_thin_parts(lit: Pixels) -> Pixels:
    """A morphological opening by a large disc, done with distance transforms."""
    depth = cv2.distanceTransform(lit, cv2.DIST_L2, 5)
    radius = THINNEST_PART * min(float(depth.max()), min(lit.shape) / 2)
    reach = cv2.distanceTransform((depth <= radius).astype(np.uint8), cv2.DIST_L2, 5)
    return np.asarray((reach <= radius + 1) & (lit > 0), dtype=np.uint8)


def _ellipse(low: NDArray[np.floating], high: NDArray[np.floating]) -> Field:
    angles = np.linspace(0, 2 * np.pi, 96, endpoint=False)
    unit = np.stack([np.cos(angles), np.sin(angles)], axis=1) / 2 + 0.5
    return Field((low + unit * (high - low)).astype(np.float32))


WHOLE_FRAME = _ellipse(np.zeros(2), np.ones(2))
