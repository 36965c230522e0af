"""Turns a trained network into a bundle's manifest and weights, and checks them against the original."""

import hashlib
import logging
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import nn

from okulo.common.errors import OperatorError
from okulo_training.examples import Example
from okulo_training.recipes import Recipe
from okulo_vision.bundle import Bundle
from okulo_vision.manifest import FORMAT, Manifest

LARGEST_DIFFERENCE = 0.02
IMAGES_TO_CHECK = 24
# A tensor with more values than this is stored in half precision.
LARGE_TENSOR = 16_000


def spread(examples: Sequence[Example]) -> Sequence[Example]:
    """Picks a few examples from all over, on which to check an export."""
    return examples[:: 1 + len(examples) // IMAGES_TO_CHECK]


def export(
    model: nn.Module, recipe: Recipe, thresholds: dict[str, float], images: Sequence[np.ndarray]
) -> tuple[Manifest, bytes]:
    """Exports a network to ONNX, checks it on the images, and returns its manifest and weights."""
    model = model.cpu().eval()
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        example = (torch.tensor(images[0][None]),)
        names = ["probabilities", "evidence"]
        program = torch.onnx.export(model, example, input_names=["pixels"], output_names=names, verbose=False)
    if program is None:
        raise OperatorError("The network could not be exported.")
    weights = _compact(program.model_proto)
    manifest = Manifest(
        format=FORMAT,
        name=recipe.bundle_name,
        role=recipe.role,
        backbone=recipe.backbone,
        size=recipe.size,
        enhancement=list(recipe.steps_before_network),
        outputs=list(recipe.outputs),
        thresholds={name: round(value, 4) for name, value in thresholds.items()},
        sha256=hashlib.sha256(weights).hexdigest(),
        terms="The weights take the terms of their training data; see card.md.",
    )
    check_matches(model, Bundle(manifest, weights, exact=True), images)
    return manifest, weights


@torch.no_grad()
def check_matches(model: nn.Module, bundle: Bundle, images: Sequence[np.ndarray]) -> None:
    """Raises an error if the bundle's probabilities differ from the network's on any of the images."""
    for image in images:
        exported = list(bundle.predict_prepared(image).probabilities.values())
        difference = np.abs(model(torch.tensor(image[None]))[0][0].numpy() - exported).max()
        if difference > LARGEST_DIFFERENCE:
            raise OperatorError(f"The ONNX file differs from the trained network by {difference:.3f} in a probability.")


def _compact(model: onnx.ModelProto) -> bytes:
    """Stores large weights as 16-bit floats, widened again on loading, and drops the exporter's notes."""
    graph = model.graph
    # The notes hold stack traces, with the paths of whoever trained it.
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        part.ClearField("metadata_props")
    graph.ClearField("value_info")
    for tensor in graph.initializer:
        values = numpy_helper.to_array(tensor)
        name = tensor.name
        # The sparse ones resample the image, and their rounding would be amplified with its contrast.
        if (
            values.dtype == np.float32
            and values.size > LARGE_TENSOR
            and (values.ndim > 2 or np.mean(values == 0) < 0.5)
        ):
            tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            graph.node.insert(0, onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))
    return bytes(model.SerializeToString())
