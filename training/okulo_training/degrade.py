"""Imitates what a handheld camera does to a photograph. Strength runs from 0 (nothing) to 1 (ruined)."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from okulo_training import veils
from okulo_training.veils import Veil
from okulo_vision.photo import Pixels

Degradation = Callable[[Pixels, float, Generator], Pixels]


def circle_mask(size: int, radius: int) -> Pixels:
    return np.asarray(cv2.circle(np.zeros((size, size), np.uint8), (size // 2, size // 2), radius, (255,), -1))


def blur(rgb: Pixels, strength: float, rng: Generator) -> Pixels:
    """Blurs an image by defocus, or less often by camera shake."""
    sigma = 0.1 + strength * 0.016 * rgb.shape[0]
    if rng.random() < 0.7:
        return np.asarray(cv2.GaussianBlur(rgb, (0, 0), sigma))
    reach = int(2 * sigma) + 1
    shake = np.zeros((2 * reach + 1, 2 * reach + 1), np.float32)
    angle = rng.uniform(0, np.pi)
    x = round(reach * np.cos(angle))
    y = round(reach * np.sin(angle))
    cv2.line(shake, (reach - x, reach - y), (reach + x, reach + y), (1,))
    return np.asarray(cv2.GaussianBlur(cv2.filter2D(rgb, -1, shake / shake.sum()), (0, 0), 0.1 + sigma / 2))


def haze(rgb: Pixels, strength: float, rng: Generator) -> Pixels:
    middle = rgb[rgb.shape[0] // 4 : -rgb.shape[0] // 4, rgb.shape[1] // 4 : -rgb.shape[1] // 4]
    own = np.array(cv2.mean(middle)[:3])
    veil = own + rng.uniform(0, 0.8) * (rng.uniform(90, 220) - own)
    return Veil(veil, np.full(rgb.shape[:2], 0.93 * strength, np.float32)).over(rgb)


def darkness(rgb: Pixels, strength: float, rng: Generator) -> Pixels:
    return noise(np.asarray(cv2.convertScaleAbs(rgb, alpha=0.04**strength)), 0.12 * rng.random(), rng)


def overexposure(rgb: Pixels, strength: float, _rng: Generator) -> Pixels:
    return np.asarray(cv2.convertScaleAbs(rgb, alpha=1 + 5 * strength**2, beta=120 * strength**2))


def glare(rgb: Pixels, strength: float, rng: Generator) -> Pixels:
    return veils.bright_spot(rgb, strength, rng).over(rgb)


def flare(rgb: Pixels, strength: float, rng: Generator) -> Pixels:
    return veils.flare(rgb, strength, rng).over(rgb)


def shadow(rgb: Pixels, strength: float, rng: Generator) -> Pixels:
    return veils.shadow(rgb, strength, rng).over(rgb)


def colour_cast(rgb: Pixels, strength: float, rng: Generator) -> Pixels:
    ramp = np.linspace(0, 1, 256)[:, None]
    curves = ramp ** np.exp(rng.uniform(-0.6, 0.6, 3) * strength) * np.exp(rng.uniform(-0.5, 0.4, 3) * strength)
    return np.asarray(cv2.LUT(rgb, (curves * 255).clip(0, 255).round().astype(np.uint8)[None]))


def noise(rgb: Pixels, strength: float, rng: Generator) -> Pixels:
    grain = rng.standard_normal(rgb.shape, dtype=np.float32)
    return np.asarray(cv2.addWeighted(rgb, 1, grain, 14 * strength, 0, dtype=cv2.CV_8U))


def jpeg(rgb: Pixels, strength: float, _rng: Generator) -> Pixels:
    _, data = cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, round(95 - 80 * strength)])
    return np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR_RGB))


def sharpening(rgb: Pixels, strength: float, _rng: Generator) -> Pixels:
    return np.asarray(cv2.addWeighted(rgb, 1 + 2 * strength, cv2.GaussianBlur(rgb, (0, 0), 1.2), -2 * strength, 0))


def dust(rgb: Pixels, strength: float, rng: Generator) -> Pixels:
    """Adds specks on the lens, which are grey or pale where a lesion is red or yellow."""
    size = rgb.shape[0]
    cover = np.zeros(rgb.shape[:2], np.float32)
    for x, y in rng.integers(0, size, (1 + int(8 * strength), 2)):
        cv2.circle(cover, (int(x), int(y)), int(size * rng.uniform(0.005, 0.025)), (rng.uniform(0.04, 0.18),), -1)
    soft = np.asarray(cv2.GaussianBlur(cover, (0, 0), size * rng.uniform(0.002, 0.006)), dtype=np.float32)
    return Veil(np.array([190, 200, 220]) * rng.integers(2), soft).over(rgb)


def sensor_dust(rgb: Pixels, strength: float, rng: Generator) -> Pixels:
    """Adds dots the size of a microaneurysm, which dim all colours alike where blood dims green the most."""
    size = rgb.shape[0]
    cover = np.zeros(rgb.shape[:2], np.float32)
    for x, y in rng.integers(size // 8, size - size // 8, (1 + int(6 * strength), 2)):
        cv2.circle(cover, (int(x), int(y)), round(size * rng.uniform(0.002, 0.007)), (rng.uniform(0.04, 0.2),), -1)
    return Veil(np.zeros(3), np.asarray(cv2.GaussianBlur(cover, (0, 0), rng.uniform(0.7, 1.6)), np.float32)).over(rgb)
