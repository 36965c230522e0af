"""Makes pictures that show no retina, from the data's own and from freely licensed samples that our libraries ship."""

from collections.abc import Sequence

import cv2
import numpy as np
import skimage.data
from numpy.random import Generator
from sklearn.datasets import load_sample_images

from okulo_training.degrade import blur
from okulo_vision.field import find_field, resize
from okulo_vision.photo import Pixels

SAMPLES = (
    "astronaut",
    "brick",
    "camera",
    "cell",
    "chelsea",
    "clock",
    "coffee",
    "coins",
    "grass",
    "gravel",
    "hubble_deep_field",
    "immunohistochemistry",
    "moon",
    "page",
    "rocket",
    "text",
)


class OtherPictures:
    """Draws the negative samples that teach the gate what to refuse."""

    def __init__(self, given: Sequence[Pixels]) -> None:
        self.given = given
        pictures = [getattr(skimage.data, name)() for name in SAMPLES] + list(load_sample_images().images)
        # People and indoor scenes are what a phone is most likely to catch by mistake.
        pictures += [skimage.data.astronaut()[:260, 100:360], skimage.data.chelsea(), skimage.data.coffee()] * 2
        pictures += [skimage.data.stereo_motorcycle()[0]] * 2
        self.pictures = [np.dstack([each] * 3) if each.ndim == 2 else each for each in pictures]

    def draw(self, size: int, rng: Generator) -> Pixels:
        """Returns RGB with a mask, like a cached retina, and often in a retina's colours and outline."""
        rgb = self._drawing(size, rng) if rng.random() < 0.15 else self._crop(size, rng)
        if rng.random() < 0.25:
            rgb = np.asarray(cv2.addWeighted(rgb, 0.6, self._crop(size, rng), 0.4, 0))
        if rng.random() < 0.25:
            rgb = self._with_ball(rgb, rng)
        if rng.random() < 0.25:
            # Or any picture out of focus would pass for a blurred retina.
            rgb = blur(rgb, rng.uniform(0.2, 1.5), rng)
        if rng.random() < 0.05:
            rgb = self._silhouette(rgb)
        elif rng.random() < 0.35:
            tint = np.array([1, rng.uniform(0.35, 0.85), rng.uniform(0.05, 0.6)])
            rgb = ((rgb.mean(axis=2, keepdims=True) * 0.7 + rng.uniform(0, 75)) * tint).astype(np.uint8)
        elif rng.random() < 0.4:
            rgb = np.ascontiguousarray(rgb[..., rng.permutation(3)])
        return np.dstack(find_field(rgb).square(rgb, size))

    def _crop(self, size: int, rng: Generator) -> Pixels:
        pictures = self.given if self.given and rng.random() < 0.5 else self.pictures
        picture = pictures[int(rng.integers(len(pictures)))]
        sides = np.array(picture.shape[:2]) * np.exp(rng.uniform(-2.2, 0)) * rng.uniform(0.8, 1, 2)
        height, width = sides.astype(int)
        top = rng.integers(picture.shape[0] - height + 1)
        left = rng.integers(picture.shape[1] - width + 1)
        return resize(picture[top : top + height, left : left + width], size, size)

    def _with_ball(self, rgb: Pixels, rng: Generator) -> Pixels:
        """Adds something round, warm, smooth and shiny, like a fruit or a face, but with no vessels."""
        size = len(rgb)
        centre = rng.uniform(-0.15, 0.15, (2, 1, 1))
        radii = rng.uniform(0.55, 0.95, (2, 1, 1))
        y, x = (np.indices((size, size)) * 2 / size - 1 - centre) / radii
        inside = x**2 + y**2 < 1
        light_x, light_y = rng.uniform(-0.7, 0.7, 2)
        from_light = ((x - light_x) ** 2 + (y - light_y) ** 2)[..., None]
        colour = rng.uniform(150, 255) * np.array([1, rng.uniform(0.2, 0.8), rng.uniform(0, 0.6)])
        texture = 1 + rng.uniform(0, 0.6) * (self._crop(size, rng) / 128 - 1)
        ball = colour * texture / (1 + rng.uniform(0.2, 1.2) * from_light)
        ball += rng.uniform(0, 200) * np.exp(-from_light * rng.uniform(20, 150))
        return np.where(inside[..., None], ball.clip(0, 255), rgb).astype(np.uint8)

    def _silhouette(self, rgb: Pixels) -> Pixels:
        smooth = cv2.GaussianBlur(rgb[..., 0], (0, 0), 4)
        return np.dstack([np.where(smooth >= smooth.mean(), 255, 0).astype(np.uint8)] * 3)

    def _drawing(self, size: int, rng: Generator) -> Pixels:
        grain = int(rng.choice([1, 2, 4, 16, 64, size]))
        rgb = resize(rng.integers(0, 256, (grain, grain, 3), dtype=np.uint8), size, size)
        if rng.random() < 0.3:
            rgb[:] = rng.choice([0, 255, int(rng.integers(256))])
        for _ in range(rng.choice([0, 2, 12])):
            x, y, other_x, other_y = rng.integers(0, size, 4).tolist()
            colour = rng.integers(0, 256, 3).tolist()
            match rng.integers(3):
                case 0:
                    cv2.circle(rgb, (x, y), other_x // 3, colour, -1)
                case 1:
                    cv2.rectangle(rgb, (x, y), (other_x, other_y), colour, int(rng.choice([-1, 2])))
                case _:
                    cv2.putText(rgb, str(rng.integers(10**12)), (x // 3, y), 0, rng.uniform(0.3, 1), colour)
        return rgb
