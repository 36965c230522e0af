"""Runs a bundle's network."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from okulo_vision.enhance import HYBRID_FEATURES, enhance
from okulo_vision.field import Field
from okulo_vision.manifest import BundleError, Manifest, find_bundle, read_bundle, shipped_manifest
from okulo_vision.photo import Pixels

# ONNX Runtime reads this once, on import, and otherwise reports home.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

Network = Callable[[NDArray[Any]], Sequence[NDArray[np.float32]]]
# The shipped networks whose accuracy was measured in bfloat16. Any other runs just as it was exported.
ACCELERATED = ("mobilenet", "densenet", "lesions")
OPENCV_AVX2 = 11


@dataclass(frozen=True)
class Prediction:
    """Holds a network's outputs for one image.

    `evidence` is a coarse grid for a classifier, and one full-size map an output for a segmenter.
    """

    probabilities: dict[str, float]
    evidence: NDArray[np.float32]


class Bundle:
    """Holds a network that is loaded and ready to run. Make one only after any fork, which it doesn't survive."""

    def __init__(self, manifest: Manifest, weights: bytes, *, exact: bool = False) -> None:
        self.manifest = manifest
        self.id = manifest.id
        self.is_exact = exact or not _can_accelerate(manifest)
        self._weights = weights
        load = _exact if self.is_exact else _accelerated
        # The lesion network's large maps are needed seldom, and would otherwise be held for good.
        self._network = load(weights, keep_memory=manifest.role != "lesions")

    @classmethod
    def named(cls, name: str, role: str | None) -> Bundle:
        """Loads a bundle by its shipped name or its folder, and checks its role if one is given."""
        return cls(*read_bundle(find_bundle(name), role))

    @cached_property
    def exact(self) -> Bundle:
        """Gives the same network in 32 bits, as every processor and phone runs it."""
        return self if self.is_exact else Bundle(self.manifest, self._weights, exact=True)

    def predict(self, rgb: Pixels, field: Field) -> Prediction:
        """Crops a photograph to its field, enhances it as the manifest says, and runs the network on it."""
        square = field.square(rgb, self.manifest.size)
        if self.manifest.enhancement != [HYBRID_FEATURES]:
            return self.predict_prepared(enhance(*square, self.manifest.enhancement))
        try:
            from okulo_vision.classical.features import describe  # noqa: PLC0415 - its libraries are optional
        except ImportError as error:
            raise BundleError(f'{self.id} needs the train extra: pip install ".[train]"') from error
        return self.predict_prepared(describe(*square))

    def predict_prepared(self, pixels: Pixels | NDArray[np.float32]) -> Prediction:
        probabilities, evidence = self._network(pixels[None])
        if not np.isfinite(probabilities).all():
            raise BundleError(f"{self.id} gave a probability that is not a number.")
        return Prediction(dict(zip(self.manifest.outputs, probabilities[0].tolist(), strict=True)), evidence[0])


def _can_accelerate(manifest: Manifest) -> bool:
    measured = manifest.sha256 in {shipped_manifest(name).sha256 for name in ACCELERATED}
    # OpenVINO needs AVX2, which cheap laptops lack, and is installed only for x86.
    return measured and cv2.checkHardwareSupport(OPENCV_AVX2) and find_spec("openvino") is not None


def _accelerated(weights: bytes, *, keep_memory: bool) -> Network:
    from okulo_vision.accelerated import AcceleratedNetwork  # noqa: PLC0415 - see _can_accelerate

    return AcceleratedNetwork(weights, keep_memory=keep_memory)


def _exact(weights: bytes, *, keep_memory: bool) -> Network:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.enable_cpu_mem_arena = keep_memory
    options.enable_mem_reuse = keep_memory
    session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
    return lambda pixels: list(session.run(None, {"pixels": pixels}))
