"""Reads and rewrites the last layer of a grading model, which it finds in the graph by its shape and not by names.

The layer is linear in the mean and the peak of each feature map, and is followed by a scale, a shift and a sigmoid.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from okulo_vision.bundle import Bundle
from okulo_vision.manifest import BundleError, Manifest
from okulo_vision.outputs import STAGE_OUTPUTS
from okulo_vision.wording import translatable

Floats = NDArray[np.float64]
FEATURE_PREFIX = "feature "
# What stands between the sigmoid and the output, to keep the stages in order.
ORDERING_STEPS = {"Concat", "Min", "Slice", "Split", "Squeeze", "Unsqueeze", "Gather"}


class UnknownHeadError(BundleError):
    """Raised for a model that doesn't end as the shipped ones do."""

    def __init__(self) -> None:
        super().__init__(translatable("This model's last layer is of a kind that Okulo can't adapt."))


@dataclass(frozen=True)
class Head:
    """Holds a last layer as one linear map, from an image's pooled features to each output's calibrated logit."""

    outputs: list[str]
    weights: Floats
    bias: Floats

    def logits(self, features: Floats) -> Floats:
        return features @ self.weights.T + self.bias

    def probabilities_of(self, logits: Floats) -> list[dict[str, float]]:
        """Gives what the served graph would for each row of logits."""
        chances = sigmoid(logits)
        stages = sum(name in STAGE_OUTPUTS for name in self.outputs)
        chances[:, :stages] = np.minimum.accumulate(chances[:, :stages], axis=1)
        return [dict(zip(self.outputs, row, strict=True)) for row in chances.tolist()]


def sigmoid(logits: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -logits))


def features_in(scores: Mapping[str, float]) -> NDArray[np.float32]:
    """Picks the pooled features out of the scores that `LastLayer.tapped` gave. There are none if it wasn't run."""
    return np.array([value for name, value in scores.items() if name.startswith(FEATURE_PREFIX)], np.float32)


class LastLayer:
    """Stands for the end of one model's graph. Raises `UnknownHeadError` if that is of another kind."""

    def __init__(self, manifest: Manifest, weights: bytes) -> None:
        self._manifest = manifest
        self._model = onnx.load_from_string(weights)
        graph = self._model.graph
        self._makers = {name: node for node in graph.node for name in node.output}
        self._tensors = {tensor.name: tensor for tensor in graph.initializer}
        try:
            self._trace(graph.output[0].name)
        except (KeyError, ValueError) as error:
            raise UnknownHeadError from error

    def _trace(self, output: str) -> None:
        (logits,) = self._logits_behind(output)
        scaled, shift = self._inputs(logits, "Add")
        summed, scale = self._inputs(scaled, "Mul")
        by_mean, divided = self._inputs(summed, "Add")
        by_peak, divisor = self._inputs(divided, "Div")
        self._mean, self._mean_weights, self._bias = self._inputs(by_mean, "Gemm")
        self._peak, self._peak_weights = self._inputs(by_peak, "Gemm")
        if self._inputs(self._mean, "ReduceMean")[0] != self._inputs(self._peak, "ReduceMax")[0]:
            raise ValueError("the two poolings are of different maps")
        if not all(_is_plain_linear(self._makers[name]) for name in (by_mean, by_peak)):
            raise ValueError("a product is scaled or transposed")
        self._scale = self._constant(scale).reshape(len(self._manifest.outputs))
        self._shift = self._constant(shift).reshape(self._scale.shape)
        self._divisor = self._constant(divisor).item()
        raw = np.hstack([self._constant(self._mean_weights), self._constant(self._peak_weights) / self._divisor])
        bias = self._constant(self._bias) * self._scale + self._shift
        self.head = Head(self._manifest.outputs, raw * self._scale[:, None], bias)

    def _logits_behind(self, name: str) -> set[str]:
        node = self._makers[name]
        if node.op_type == "Sigmoid":
            return {node.input[0]}
        if node.op_type not in ORDERING_STEPS:
            raise ValueError(f"{node.op_type} follows the sigmoid")
        return {logits for each in node.input if each not in self._tensors for logits in self._logits_behind(each)}

    def _inputs(self, name: str, operation: str) -> list[str]:
        node = self._makers[name]
        if node.op_type != operation:
            raise ValueError(f"{name} is not made by {operation}")
        return list(node.input)

    def _stored_as(self, name: str) -> str:
        """Names the tensor behind a constant. A large one is stored in half precision, and widened on loading."""
        return name if name in self._tensors else self._inputs(name, "Cast")[0]

    def _constant(self, name: str) -> Floats:
        return numpy_helper.to_array(self._tensors[self._stored_as(name)]).astype(np.float64)

    @cached_property
    def trunk(self) -> str:
        """Gives a digest of all but the last layer. Models that share it give an image the same features."""
        own = {self._stored_as(name) for name in (self._mean_weights, self._peak_weights, self._bias)}
        digest = hashlib.sha256(f"{self._manifest.size} {self._manifest.enhancement}".encode())
        for name in sorted(self._tensors.keys() - own):
            digest.update(self._tensors[name].SerializeToString())
        return digest.hexdigest()

    def tapped(self) -> Bundle:
        """Loads the model so that it gives the pooled features too, as further scores that `features_in` picks out."""
        model = self._copy()
        output = model.graph.output[0]
        model.graph.node.append(helper.make_node("Concat", [output.name, self._mean, self._peak], ["tapped"], axis=1))
        output.CopyFrom(helper.make_tensor_value_info("tapped", onnx.TensorProto.FLOAT, [1, None]))
        features = [f"{FEATURE_PREFIX}{number}" for number in range(self.head.weights.shape[1])]
        manifest = replace(self._manifest, outputs=[*self._manifest.outputs, *features])
        return Bundle(manifest, model.SerializeToString(), exact=True)

    def weights_with(self, head: Head) -> bytes:
        """Gives the model's file with another last layer. The heat map follows, since the graph draws it from that."""
        by_mean, by_peak = np.hsplit(head.weights / self._scale[:, None], 2)
        values = {
            self._stored_as(self._mean_weights): by_mean,
            self._stored_as(self._peak_weights): by_peak * self._divisor,
            self._stored_as(self._bias): (head.bias - self._shift) / self._scale,
        }
        model = self._copy()
        for tensor in model.graph.initializer:
            if tensor.name in values:
                tensor.CopyFrom(numpy_helper.from_array(values[tensor.name].astype(np.float32), tensor.name))
        return bytes(model.SerializeToString())

    def _copy(self) -> onnx.ModelProto:
        model = onnx.ModelProto()
        model.CopyFrom(self._model)
        return model


def _is_plain_linear(product: onnx.NodeProto) -> bool:
    plain = {"alpha": 1, "beta": 1, "transA": 0, "transB": 1}
    given = {each.name: helper.get_attribute_value(each) for each in product.attribute}
    return plain | {"transB": 0} | given == plain
