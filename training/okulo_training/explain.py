"""Draws Grad-CAM (Selvaraju et al., 2017) and saliency maps from a bundle alone."""

import cv2
import numpy as np
import torch
from PIL import Image
from torch import Tensor

from okulo.common.errors import OperatorError
from okulo_training.onnx_in_torch import Graph
from okulo_vision.enhance import HYBRID_FEATURES, enhance
from okulo_vision.field import find_field
from okulo_vision.manifest import Manifest
from okulo_vision.photo import Pixels
from okulo_vision.scan import prepare_scan

FEWEST_FEATURE_CHANNELS = 32


class Explainer:
    """Shows which parts of an image drive one of a bundle's outputs."""

    def __init__(self, manifest: Manifest, weights: bytes) -> None:
        if manifest.role not in {"grader", "gate", "oct"} or HYBRID_FEATURES in manifest.enhancement:
            raise OperatorError(f"{manifest.name} is not a network that classifies pixels, so it has no such maps.")
        self.manifest = manifest
        self.graph = Graph(weights)

    def explain(self, rgb: Pixels, output: str | None) -> tuple[str, float, Image.Image]:
        """Returns the output explained, its probability, and the input, Grad-CAM and saliency side by side."""
        manifest = self.manifest
        if output not in {None, *manifest.outputs}:
            raise OperatorError(f"{manifest.name} has no output {output}. Choose from {', '.join(manifest.outputs)}.")
        if manifest.role == "oct":
            prepared = prepare_scan(rgb, manifest.size)
        else:
            prepared = enhance(*find_field(rgb).square(rgb, manifest.size), manifest.enhancement)
        output, probability, cam, saliency = self.maps(prepared, output)
        panels = [prepared[..., :3], *(_over(prepared[..., :3], each) for each in (cam, saliency))]
        return output, probability, Image.fromarray(np.hstack(panels))

    def maps(self, prepared: Pixels, output: str | None) -> tuple[str, float, np.ndarray, np.ndarray]:
        """Returns the output explained, its probability, its Grad-CAM grid and its saliency map."""
        pixels = torch.tensor(prepared[None], dtype=torch.float64, requires_grad=True)
        values = self.graph.run(pixels)
        chances = dict(zip(self.manifest.outputs, values["probabilities"][0], strict=True))
        if self.manifest.role == "oct":
            output = output or max(set(chances) - {"familiar"}, key=lambda name: chances[name].item())
        output = output or next(name for name in ("gradable", "referable", "any") if name in chances)
        grids = [each for each in values.values() if _is_feature_grid(each)]
        to_pixels, *to_grids = torch.autograd.grad(chances[output].logit(), [pixels, *grids], allow_unused=True)
        grid, gradient = [(grid, each) for grid, each in zip(grids, to_grids, strict=True) if each is not None][-1]
        cam = (gradient.mean((2, 3), keepdim=True) * grid).sum(1)[0].relu()
        saliency = cv2.GaussianBlur(to_pixels[0, ..., :3].abs().amax(2).numpy(), (0, 0), 1.5)
        return output, chances[output].item(), cam.detach().numpy(), saliency


def _is_feature_grid(value: Tensor) -> bool:
    return (
        value.requires_grad
        and value.ndim == 4
        and value.shape[1] >= FEWEST_FEATURE_CHANNELS
        and 1 < value.shape[2] == value.shape[3]
    )


def _over(rgb: Pixels, heat: np.ndarray) -> Pixels:
    scaled = cv2.resize(heat / max(float(np.percentile(heat, 99.8)), 1e-30), rgb.shape[1::-1]).clip(0, 1)[..., None]
    return np.asarray(rgb * (0.7 - 0.6 * scaled) + scaled * (0, 205, 230), dtype=np.uint8)
