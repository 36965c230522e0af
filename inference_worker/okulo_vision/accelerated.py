"""Runs a network in OpenVINO, which takes half the time on a processor with bfloat16."""

import sys
import threading
from contextlib import nullcontext
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The package imports this converter if it can, and the converter reports home.
sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
import openvino
from openvino import opset13

Stages = tuple[openvino.InferRequest, openvino.InferRequest]

_first_run = threading.Lock()
_has_run = threading.Event()


class AcceleratedNetwork:
    """Runs one network for any number of threads, compiling a copy for each that needs one."""

    def __init__(self, weights: bytes, *, keep_memory: bool) -> None:
        self._weights = weights
        self._keep_memory = keep_memory
        # A compiled network serves one thread at a time.
        self._idle: SimpleQueue[Stages] = SimpleQueue()

    def __call__(self, pixels: NDArray[Any]) -> list[NDArray[np.float32]]:
        # Its bindings set themselves up on first use, and deadlock if two threads get there together.
        with nullcontext() if _has_run.is_set() else _first_run:
            outputs = self._run(pixels)
            _has_run.set()
        return outputs

    def _run(self, pixels: NDArray[Any]) -> list[NDArray[np.float32]]:
        try:
            stages = self._idle.get_nowait()
        except Empty:
            stages = _compile(self._weights)
        preparation, rest = stages
        prepared = preparation.infer(pixels, share_inputs=True, share_outputs=True)[0]
        outputs = list(rest.infer(prepared, share_inputs=True).values())
        if not self._keep_memory:
            for stage in stages:
                stage.get_compiled_model().release_memory()
        self._idle.put(stages)
        return outputs


def _compile(weights: bytes) -> Stages:
    """Cuts the graph before its first convolution. The preparation amplifies small differences, so keeps 32 bits."""
    core = openvino.Core()
    whole = core.read_model(weights)
    prepared = next(node for node in whole.get_ordered_ops() if node.get_type_name() == "Convolution").input_value(0)
    entry = opset13.parameter(prepared.get_shape(), np.float32)
    for reader in prepared.get_target_inputs():
        reader.replace_source_output(entry.output(0))
    options = {"INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}
    preparation = openvino.Model([prepared], whole.get_parameters())
    rest = openvino.Model(whole.get_results(), [entry])
    return (
        core.compile_model(preparation, "CPU", options | {"INFERENCE_PRECISION_HINT": "f32"}).create_infer_request(),
        core.compile_model(rest, "CPU", options).create_infer_request(),
    )
