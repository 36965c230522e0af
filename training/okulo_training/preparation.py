"""Prepares pixels inside each network's graph, so that training, the server and the phone all do it alike."""

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from okulo_vision.photo import Pixels

GRID = 64
# Flat or hazy images are amplified no further than this, or their noise would pass for lesions.
LEAST_CONTRAST = 1.5
TARGET_CONTRAST = 22


class Preparation(nn.Module):
    """Turns 8-bit RGB and mask, channels last, into values from 0 to 255, channels first."""

    def __init__(self, *, local_mean: bool) -> None:
        super().__init__()
        self.local_mean = local_mean

    def forward(self, pixels: Tensor) -> Tensor:
        with torch.autocast(pixels.device.type, enabled=False):
            layers = pixels.permute(0, 3, 1, 2).float()
            rgb = layers[:, :3]
            mask = (layers[:, 3:] - 127).clamp(0, 1)
            return _subtract_local_mean(rgb, mask) if self.local_mean else rgb * mask


def _subtract_local_mean(rgb: Tensor, mask: Tensor) -> Tensor:
    """Removes illumination and camera colour, then scales the remaining detail to a standard contrast."""
    size = rgb.shape[-1]
    # The rim's steep fall to black would otherwise be the strongest feature in the image.
    # A field is convex, so a square lies inside it exactly when its four corners do.
    rim = 2 * (size // 100)
    padded = functional.pad(mask, (rim // 2,) * 4)
    across = padded[..., :size] * padded[..., rim:]
    inner = across[..., :size, :] * across[..., rim:, :]
    shrink, grow = (torch.tensor(matrix, device=rgb.device) for matrix in _resampling(size))
    # Rows that shrink to the same row are averaged first, which spares most of the multiplying.
    band = 1 if size % GRID else size // GRID
    light, weight = (
        shrink[:, ::band] * band @ (layer.unflatten(2, (-1, band)).mean(3) @ shrink.T) for layer in (rgb * inner, inner)
    )
    detail: Tensor = (rgb - grow @ (light / weight.clamp(min=1 / 255) @ grow.T)) * inner
    centre = detail[:, 1:2, size // 5 : -size // 5, size // 5 : -size // 5]
    contrast = (centre.abs().mean((2, 3), keepdim=True) * 1.4).clamp(min=LEAST_CONTRAST)
    return (detail * (TARGET_CONTRAST / contrast)).clamp(-128, 127) + 128


def _resampling(size: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns matrices that shrink one axis with a blur, and grow it again. Matrices run fast in every runtime."""
    shrink = cv2.resize(np.eye(size, dtype=np.float32), (size, min(GRID, size)), interpolation=cv2.INTER_AREA)
    grow = cv2.resize(np.eye(len(shrink), dtype=np.float32), (len(shrink), size))
    return cv2.GaussianBlur(shrink, (1, 17), 0, sigmaY=2), grow


def local_mean(pixels: Pixels) -> Pixels:
    """Subtracts the local mean from one image, outside a network."""
    prepared = Preparation(local_mean=True)(torch.from_numpy(pixels[None]))[0]
    return np.asarray(prepared.permute(1, 2, 0).round().byte().contiguous().numpy())
