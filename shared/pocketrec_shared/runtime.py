"""The only import of onnxruntime."""

import os

# Official builds upload telemetry unless this is set before the library loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from collections.abc import Mapping
from itertools import compress, count
from operator import is_not
from typing import Any

import onnxruntime
from numpy.typing import NDArray

from pocketrec_shared.errors import ReleaseError

Array = NDArray[Any]


class Graph:
    """An ONNX graph on one thread, which takes its inputs by name from whatever arrays it is offered.

    Threads may share it. An array that it was offered must not be changed afterwards.
    """

    def __init__(self, serialized: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        # The graphs are written lean. Optimising them triples the time to load, and saves none when they run.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        # An arena never gives memory back, so each graph would keep the most that it has ever needed.
        options.enable_cpu_mem_arena = False
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(serialized, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no base class.
            raise ReleaseError(f"a graph of this release cannot be loaded: {error}") from error
        self._inputs = [node.name for node in self._session.get_inputs()]
        self._outputs = [node.name for node in self._session.get_outputs()]
        #: Bindings that no thread is using, each with the arrays that it holds.
        self._idle: list[tuple[onnxruntime.IOBinding, list[Array | None]]] = []

    def __call__(self, arrays: Mapping[str, Array]) -> dict[str, Array]:
        """Handing over a hundred inputs takes a quarter of a list's time, so only those that are new are bound."""
        try:
            binding, bound = self._idle.pop()
        except IndexError:
            binding, bound = self._session.io_binding(), [None] * len(self._inputs)
        try:
            offered: list[Array | None] = [arrays[name] for name in self._inputs]
            for at in compress(count(), map(is_not, offered, bound)):
                binding.bind_cpu_input(self._inputs[at], offered[at])
            for name in self._outputs:  # Or they would have to keep the shapes of the last run.
                binding.bind_output(name)
            self._session.run_with_iobinding(binding)
            values = binding.get_outputs_as_ortvaluevector()
            found = {name: values[at].numpy() for at, name in enumerate(self._outputs)}
        except Exception as error:
            raise ReleaseError(f"a graph of this release failed: {error}") from error
        self._idle.append((binding, offered))
        return found
