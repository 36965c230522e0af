"""Runs a bundle's graph in torch, where it has gradients. It knows the operators that our recipes export."""

import sys
from collections.abc import Callable
from functools import reduce
from typing import Any

import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor
from torch.nn import functional

from okulo.common.errors import OperatorError

Options = dict[str, Any]


def _reducing(operation: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda o, x, axes: operation(x, dim=axes.tolist(), keepdim=bool(o.get("keepdims", 1)))


def _pooling(operation: Callable[..., Tensor], o: Options, x: Tensor, **more: bool) -> Tensor:
    return operation(x, o["kernel_shape"], o["strides"], o["pads"][:2], ceil_mode=bool(o.get("ceil_mode")), **more)


def _slice(_o: Options, x: Tensor, starts: Tensor, ends: Tensor, axes: Tensor, steps: Tensor | None = None) -> Tensor:
    cuts = [slice(None)] * x.ndim
    for at, axis in enumerate(axes.tolist()):
        cuts[axis] = slice(int(starts[at]), min(int(ends[at]), sys.maxsize), 1 if steps is None else int(steps[at]))
    return x[tuple(cuts)]


def _pad(_o: Options, x: Tensor, pads: Tensor, _zero: Tensor | None = None) -> Tensor:
    return functional.pad(x, pads.reshape(2, -1).T.flip(0).flatten().tolist())


def _gemm(o: Options, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return functional.linear(x, weight if o.get("transB") else weight.T, bias)


def _plainly(operation: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda _o, *given: operation(*given)


OPERATORS: dict[str, Callable[..., Any]] = {
    **{name: _plainly(getattr(torch, name.lower())) for name in ("Abs", "Add", "Div", "Exp", "Log", "MatMul", "Mul")},
    **{name: _plainly(getattr(torch, name.lower())) for name in ("Clip", "Reciprocal", "Relu", "Sigmoid", "Sub")},
    "HardSwish": _plainly(functional.hardswish),
    "HardSigmoid": lambda o, x: (x * o["alpha"] + o.get("beta", 0.5)).clamp(0, 1),
    "Cast": lambda _o, x: x.double(),
    "Conv": lambda o, x, w, b=None: functional.conv2d(x, w, b, o["strides"], o["pads"][:2], o["dilations"], o["group"]),
    "BatchNormalization": lambda o, x, w, b, mean, var: functional.batch_norm(x, mean, var, w, b, eps=o["epsilon"]),
    "MaxPool": lambda o, x: _pooling(functional.max_pool2d, o, x),
    "AveragePool": lambda o, x: _pooling(functional.avg_pool2d, o, x, count_include_pad=bool(o["count_include_pad"])),
    "ReduceMean": _reducing(torch.mean),
    "ReduceMax": _reducing(torch.amax),
    "ReduceL2": _reducing(torch.linalg.vector_norm),
    "ReduceLogSumExp": _reducing(torch.logsumexp),
    "Softmax": lambda o, x: x.softmax(o["axis"]),
    "Min": lambda _o, *given: reduce(torch.minimum, given),
    "Gemm": _gemm,
    "Pad": _pad,
    "Slice": _slice,
    "Concat": lambda o, *given: torch.cat(given, o["axis"]),
    "Split": lambda o, x: x.chunk(o["num_outputs"], o["axis"]),
    "Gather": lambda o, x, index: x[(slice(None),) * (o.get("axis", 0) % x.ndim) + (index,)],
    "Transpose": lambda o, x: x.permute(o["perm"]),
    "Reshape": lambda _o, x, shape: x.reshape(shape.tolist()),
    "Expand": lambda _o, x, shape: x.expand(torch.broadcast_shapes(x.shape, shape.tolist())),
    "Squeeze": lambda _o, x, axes: x.squeeze(axes.tolist()),
    "Unsqueeze": lambda _o, x, axes: reduce(torch.unsqueeze, axes.flatten().tolist(), x),
}


class Graph:
    """Interprets an ONNX graph node by node."""

    def __init__(self, weights: bytes) -> None:
        graph = onnx.load_from_string(weights).graph
        if unknown := {node.op_type for node in graph.node} - OPERATORS.keys():
            raise OperatorError(
                f"This bundle uses operators that can't be explained yet: {', '.join(sorted(unknown))}."
            )
        constants = {each.name: torch.tensor(numpy_helper.to_array(each)) for each in graph.initializer}
        # In double precision, since a probability near 1 has no gradient left in single.
        self.constants = {name: each.double() if each.is_floating_point() else each for name, each in constants.items()}
        self.nodes = graph.node

    def run(self, pixels: Tensor) -> dict[str, Tensor]:
        """Returns every value in the graph, in the order of computing."""
        values = self.constants | {"pixels": pixels}
        for node in self.nodes:
            options = {each.name: helper.get_attribute_value(each) for each in node.attribute}
            result = OPERATORS[node.op_type](options, *map(values.get, node.input))
            values.update(zip(node.output, result if isinstance(result, tuple) else [result], strict=False))
        return values
