"""Find the retinal field, so that nothing later depends on image size, padding or what is printed around it."""

from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from okulo_vision.lettering import Box, find_lettering
from okulo_vision.photo import Pixels

SEARCH_SIZE = 256
# Pixels that are partly padding are left out, so they must be small, and this share of one is given back.
PADDED_SEARCH_SIZE = 640
PADDED_MARGIN = 0.3
# Small print shows only at the first size, and large print joins into lines only at the second.
LETTERING_SIZES = (1024, 400)
# Shapes thinner than this share of the field are lettering, labels or the camera's notch.
THINNEST_PART = 0.3
# A round field fills 0.79 of its box. One that fills more than this has retina in its corners, where names are printed.
CORNERED_FILL = 0.9
# A field this close to the frame reaches it. Otherwise each search of a cut-out field would trim it a little more.
TOUCHING = 2
# A field that spans no more than this share of the frame is sought again, in a crop around it.
SMALL_FIELD = 0.6
WHITE = 225
NEARLY_BLACK = 8
# Retina in shadow is at least this much brighter than the surround.
FAINTEST = 3
# Where this share of the outline is sharp, no side fades into shadow. Where the second is, it lies on a circle.
UNSHADOWED_RIM = 0.95
CIRCLED_RIM = 0.25


@dataclass(frozen=True)
class Field:
    """Describes the retina's convex outline, as (x, y) fractions of the photograph's size, and the lettering in it."""

    outline: NDArray[np.float32]
    # Left, top, right and bottom, as fractions of the field's box.
    lettering: tuple[NDArray[np.float64], ...] = ()

    def as_json(self) -> dict[str, Any]:
        return {"outline": self.outline.tolist(), "lettering": [line.tolist() for line in self.lettering]}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Field:
        return cls(np.array(stored["outline"], np.float32), tuple(map(np.array, stored["lettering"])))

    def box(self, image: Pixels | Image.Image) -> tuple[int, int, int, int]:
        """Returns the field's left, top, right and bottom in an image's pixels."""
        size = image.size if isinstance(image, Image.Image) else image.shape[1::-1]
        left, top = np.floor(self.outline.min(axis=0) * size).clip(0).astype(int)
        right, bottom = np.ceil(self.outline.max(axis=0) * size).clip(1, size).astype(int)
        return int(left), int(top), int(right), int(bottom)

    def width_in(self, image: Pixels) -> int:
        left, top, right, bottom = self.box(image)
        return max(right - left, bottom - top)

    def crop(self, image: Pixels, size: int) -> Pixels:
        """Stretches the field's box to a square, which also undoes any squashing of the file."""
        left, top, right, bottom = self.box(image)
        return resize(image[top:bottom, left:right], size, size)

    def uncrop(self, square: Pixels, photograph: Pixels) -> Pixels:
        """Puts a one-channel map of the square back where the field lies in the photograph."""
        left, top, right, bottom = self.box(photograph)
        whole = np.zeros(photograph.shape[:2], np.uint8)
        whole[top:bottom, left:right] = resize(square, right - left, bottom - top)
        return whole

    def square(self, rgb: Pixels, size: int) -> tuple[Pixels, Pixels]:
        """Returns the field as a square on black, and its mask."""
        mask = self._mask(size, size)
        return keep_inside(self.crop(rgb, size), mask), mask

    def cut_out(self, photograph: Image.Image) -> Image.Image:
        """Returns the field at the photograph's own resolution, on black."""
        retina = photograph.crop(self.box(photograph))
        (width, height) = retina.size
        corners = self._corners(*retina.size)
        # From the top, so that the way in from the frame doesn't cross the field.
        outline = np.roll(corners, -corners[:, 1].argmin(), axis=0).tolist()
        # Once round the frame and once round the field, which encloses only what lies between them.
        frame = [(-2, -2), (width + 2, -2), (width + 2, height + 2), (-2, height + 2), (-2, -2)]
        ImageDraw.Draw(retina).polygon([*frame, *map(tuple, [*outline, outline[0]])], fill=0)
        for line in self._lines(width, height):
            retina.paste(0, line)
        return retina

    def _mask(self, width: int, height: int) -> Pixels:
        mask = np.zeros((height, width), np.uint8)
        cv2.fillPoly(mask, [self._corners(width, height)], (255,))
        for left, top, right, bottom in self._lines(width, height):
            mask[top:bottom, left:right] = 0
        return mask

    def _lines(self, width: int, height: int) -> list[Box]:
        return [Box(*(line * (width, height, width, height)).round().astype(int).tolist()) for line in self.lettering]

    def _corners(self, width: int, height: int) -> NDArray[np.int32]:
        low = self.outline.min(axis=0)
        high = self.outline.max(axis=0)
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
    """Finds all of the retina, whatever its shape. Where no border shows, that is the whole frame."""
    field, may_be_lettered = _search(rgb)
    width = field.width_in(rgb)
    if width <= SMALL_FIELD * max(rgb.shape[:2]):
        # A small field's outline is coarse, so look again more closely.
        size = np.array(rgb.shape[1::-1])
        low, high = (np.reshape(field.box(rgb), (2, 2)) + np.array([[-1], [1]]) * (width // 8)).clip(0, size)
        close, may_be_lettered = _search(rgb[low[1] : high[1], low[0] : high[0]])
        field = Field(((low + close.outline * (high - low)) / size).astype(np.float32))
    return _with_lettering(field, rgb) if may_be_lettered else field


def _with_lettering(field: Field, rgb: Pixels) -> Field:
    left, top, right, bottom = field.box(rgb)
    retina = rgb[top:bottom, left:right]
    lines: list[NDArray[np.float64]] = []
    for length in {min(each, max(retina.shape[:2])) for each in LETTERING_SIZES}:
        smaller = _thumbnail(retina, length)
        height, width = smaller.shape[:2]
        lines += [np.divide(line, (width, height, width, height)) for line in find_lettering(smaller)]
    return replace(field, lettering=tuple(lines))


def _thumbnail(rgb: Pixels, length: int) -> Pixels:
    scale = length / max(rgb.shape[:2])
    return resize(rgb, max(3, round(rgb.shape[1] * scale)), max(3, round(rgb.shape[0] * scale)))


def _search(rgb: Pixels) -> tuple[Field, bool]:
    """Returns the field, and whether lettering may lie over it."""
    levels, black, is_padded = _levels(_thumbnail(rgb, SEARCH_SIZE))
    if is_padded:
        levels, black, _ = _levels(_thumbnail(rgb, PADDED_SEARCH_SIZE))
    floor, peak = _percentiles(levels, 2, 98)
    floor = min(floor, 0.25 * peak, 40)
    least = floor + min(max(0.07 * (peak - floor), FAINTEST), 12)
    hull = _hull(levels > least)
    if hull is None:
        return WHOLE_FRAME, True
    inside = np.zeros_like(levels)
    cv2.fillConvexPoly(inside, hull, (1,))
    shadow = _shadow(levels, hull, inside, black + FAINTEST, least)
    wider = None if shadow is None else _hull(shadow | (inside > 0))
    if wider is not None:
        hull = wider
    low = hull.min(axis=0)
    high = hull.max(axis=0)
    size = np.array(levels.shape[::-1])
    margin = PADDED_MARGIN if is_padded else 0
    start = np.where(low <= TOUCHING, 0, low - margin) / size
    end = np.where(high + 1 >= size - TOUCHING, size, high + 1 + margin) / size
    field = Field((start + (hull - low) / (high - low) * (end - start)).astype(np.float32))
    return field, _is_cornered(hull) or _has_marks_beside(inside, levels > 2 * least + 20)


def _levels(small: Pixels) -> tuple[Pixels, float, bool]:
    """Returns each pixel's brightness, that of a colourless surround, and whether there is padding."""
    red, green, blue = cv2.split(small)
    brightest = np.maximum(np.maximum(red, green), blue)
    darkest = np.minimum(np.minimum(red, green), blue)
    # Padding, and any black frame inside it, are both surround.
    padding = _padding(darkest, brightest)
    brightest[padding] = 0
    # Even dark retina is red, so only a surround raises the darkest channel's floor.
    return brightest, _percentiles(darkest, 2)[0], bool(padding.any())


def _percentiles(levels: Pixels, *percents: int) -> list[float]:
    counts = np.cumsum(cv2.calcHist([levels], [0], None, [256], [0, 256]))
    return [float(np.searchsorted(counts, levels.size * percent / 100, side="right")) for percent in percents]


def _hull(bright: NDArray[np.bool_]) -> NDArray[np.int32] | None:
    """Returns the convex outline of what is bright and broad, if there is enough of it."""
    # Dropping hairlines first stops a printed frame from enclosing the surround when holes are filled.
    lit = np.asarray(cv2.morphologyEx(bright.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)), np.uint8)
    cv2.drawContours(lit, _contours(lit), -1, (1,), cv2.FILLED)
    body = _without_thin_parts(lit, cv2.DIST_L2)
    if cv2.countNonZero(body) < 0.01 * body.size:
        return None
    hull = _convex_outline(body)
    if np.ptp(hull, axis=0).min() < 4:
        return None
    if _is_cornered(hull):
        # A disc rounds off a rectangle's corners, which a square keeps.
        return _convex_outline(body | _without_thin_parts(lit, cv2.DIST_C))
    return hull


def _convex_outline(shapes: Pixels) -> NDArray[np.int32]:
    return np.asarray(cv2.convexHull(np.concatenate(_contours(shapes))), np.int32).reshape(-1, 2)


def _contours(shapes: Pixels) -> list[NDArray[np.int32]]:
    return [np.asarray(each) for each in cv2.findContours(shapes, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]]


def _is_cornered(hull: NDArray[np.int32]) -> bool:
    return bool(cv2.contourArea(hull) > CORNERED_FILL * np.ptp(hull, axis=0).prod())


def _shadow(
    levels: Pixels, hull: NDArray[np.int32], inside: Pixels, faintest: float, least: float
) -> NDArray[np.bool_] | None:
    """Finds retina that is too dim for the first search. Beyond a sharp rim's circle, dim light is only glow."""
    rim = _grown(inside, 1) > inside
    sharp = np.count_nonzero(rim & (_grown(levels, 3) > 2 * least))
    if sharp >= UNSHADOWED_RIM * np.count_nonzero(rim):
        return None
    shadow = levels > faintest
    if sharp > CIRCLED_RIM * np.count_nonzero(rim):
        (x, y), radius = cv2.minEnclosingCircle(hull)
        shadow &= cv2.circle(np.zeros_like(levels), (round(x), round(y)), round(radius), (1,), cv2.FILLED) > 0
    return shadow


def _has_marks_beside(inside: Pixels, bright: NDArray[np.bool_]) -> bool:
    """Tells whether anything is printed just outside the field.

    A name that starts on the surround may run on over the retina. A camera's notch lies nearer than this.
    """
    marks = bright & (_grown(inside, 7) == 0)
    return bool(marks.any() and _grown(inside, 16)[marks].any())


def _grown(cells: Pixels, reach: int) -> Pixels:
    return np.asarray(cv2.dilate(cells, np.ones((2 * reach + 1, 2 * reach + 1), np.uint8)))


def _padding(darkest: Pixels, brightest: Pixels) -> NDArray[np.bool_]:
    """Finds the flat white or grey that most corners share."""
    corners = ([0, 0, -1, -1], [0, -1, 0, -1])
    level = int(np.median(brightest[corners]))
    flat = darkest > WHITE if level > WHITE else (darkest >= max(level - 4, 0)) & (brightest <= level + 4)
    if level < NEARLY_BLACK or flat[corners].sum() < 3:
        return np.zeros(flat.shape, bool)
    _, labels = cv2.connectedComponents(flat.astype(np.uint8))
    padding = np.isin(labels, labels[corners]) & (labels > 0)
    return _grown(padding.astype(np.uint8), 1) > 0


def _without_thin_parts(lit: Pixels, metric: int) -> Pixels:
    """Applies a morphological opening by a large disc or square, done with distance transforms."""
    depth = cv2.distanceTransform(lit, metric, 5)
    radius = THINNEST_PART * min(float(depth.max()), min(lit.shape) / 2)
    reach = cv2.distanceTransform((depth <= radius).astype(np.uint8), metric, 5)
    return np.asarray((reach <= radius + 1) & (lit > 0), dtype=np.uint8)


WHOLE_FRAME = Field(np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32))
