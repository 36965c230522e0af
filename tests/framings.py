"""Photographs whose retina is not a bright circle on black, and names printed over them."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from tests import images


def cropped(margin=220):
    return ImageOps.crop(images.retina(1300), margin)


def dimmed(image, light):
    """`light` takes x and y, from -1 to 1, and gives the share of the light that is left there."""
    x, y = np.meshgrid(np.linspace(-1, 1, image.width), np.linspace(-1, 1, image.height))
    return Image.fromarray((np.asarray(image) * light(x, y).clip(0.045, 1)[..., None]).round().astype(np.uint8))


FRAMINGS = {
    "fills the frame": cropped,
    "tiny dark corners": lambda: cropped(150),
    "cut off on two sides": lambda: images.retina(1000).crop((0, 280, 1000, 720)),
    "rectangle on black": lambda: images.padded(cropped()),
    "rectangle on white": lambda: images.padded(cropped(), "white"),
    "dim corners": lambda: dimmed(cropped(), lambda x, y: 1.6 - np.hypot(x, y) * 1.3),
    "shadow on one side": lambda: dimmed(images.retina(900), lambda x, _: 1 - 2 * x),
}
NAMES = [("white", "la"), ("black", "ra"), ("yellow", "ld"), ("#ccc", "rd")]


def retina_area(picture):
    """Counts the reddish pixels, which has nothing in common with how the field is found."""
    rgb = np.asarray(picture).astype(int)
    return int((rgb[..., 0] > rgb[..., 2] + 3).sum())


def named(image, colour, corner):
    """Returns the image with a name in the corner that this Pillow anchor means, and where its ink is."""
    ink = Image.new("1", image.size)
    place = (8 if corner[0] == "l" else image.width - 8, 8 if corner[1] == "a" else image.height - 8)
    ImageDraw.Draw(ink).text(place, images.NAME, 1, ImageFont.load_default(image.height // 32), corner)
    return Image.composite(Image.new("RGB", image.size, colour), image, ink), np.asarray(ink)


def is_blacked_out(kept, ink):
    """The colour is black under the ink and beside it, so that black print is gone too."""
    return np.asarray(kept)[ink | np.roll(ink, 2, axis=1)].max() < 40
