"""The only import of onnxruntime."""

import os

# Official builds upload telemetry unless this is set before the library loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from collections.abc import Mapping
from typing import Any

import onnxruntime
from numpy.typing import NDArray

from pocketrec_shared.errors import ReleaseError

Array = NDArray[Any]
RUNTIME_VERSION: str = onnxruntime.__version__


class Graph:
    """An ONNX graph on one thread, which takes its inputs by name from whatever arrays it is offered."""

    def __init__(self, serialized: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        # The graphs are written lean. Optimising them triples the time to load, and saves none when they run.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(serialized, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no base class.
            raise ReleaseError(f"a graph of this release cannot be loaded: {error}") from error
        self._inputs = [node.name for node in self._session.get_inputs()]
        self._outputs = [node.name for node in self._session.get_outputs()]

    def __call__(self, arrays: Mapping[str, Array]) -> dict[str, Array]:
        try:
            values = self._session.run(self._outputs, {name: arrays[name] for name in self._inputs})
        except Exception as error:
            raise ReleaseError(f"a graph of this release failed: {error}") from error
        return dict(zip(self._outputs, values, strict=True))
