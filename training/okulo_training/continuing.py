"""Lets a network go on from a bundle's weights, which takes minutes on a CPU where training afresh takes hours."""

from collections.abc import Sequence

import onnx
import torch
from onnx import numpy_helper
from timm.layers.norm_act import BatchNormAct2d
from torch import Tensor, nn

from okulo_training.heads import MeanAndPeak
from okulo_vision.manifest import find_bundle, read_bundle

NEW_OUTPUT_LOGIT = -3.0


def drop_batch_norms(backbone: nn.Module) -> None:
    """Gives a backbone the shape that it has once exported, where each batch norm is folded into its convolution."""
    for parent in list(backbone.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.BatchNorm2d):
                setattr(parent, name, child.act if isinstance(child, BatchNormAct2d) else nn.Identity())
            elif isinstance(child, nn.Conv2d) and child.bias is None:
                child.bias = nn.Parameter(torch.zeros(child.out_channels), child.weight.requires_grad)


@torch.no_grad()
def load_bundle(name: str, backbone: nn.Module, head: nn.Module, outputs: Sequence[str]) -> None:
    """Copies a bundle's weights into a network of the same kind. An output that the bundle lacks starts afresh."""
    manifest, weights = read_bundle(find_bundle(name))
    graph = onnx.load_from_string(weights).graph
    stored = {each.name.removesuffix(".half"): torch.tensor(numpy_helper.to_array(each)) for each in graph.initializer}
    convolutions = [each for each in backbone.modules() if isinstance(each, nn.Conv2d)]
    # The graph's last convolution makes the heat map, and is no part of the backbone.
    nodes = [node for node in graph.node if node.op_type == "Conv"][: len(convolutions)]
    for convolution, node in zip(convolutions, nodes, strict=True):
        for parameter, source in zip(convolution.parameters(), node.input[1:], strict=True):
            parameter.copy_(stored[source])
    if isinstance(head, MeanAndPeak):
        for own, parameter in head.named_parameters():
            rows = _of_head(stored, own)
            for index, output in enumerate(outputs):
                if output in manifest.outputs:
                    parameter[index] = rows[manifest.outputs.index(output)]
                else:
                    parameter[index] = NEW_OUTPUT_LOGIT if own.endswith("bias") else 0


def _of_head(stored: dict[str, Tensor], parameter: str) -> Tensor:
    return next(values for name, values in stored.items() if name.endswith(f"head.{parameter}"))
