"""The only import of onnxruntime."""

import os

# Official builds upload telemetry unless this is set before the library loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress, count
from operator import is_not
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from pocketrec_shared.errors import ReleaseError

Array = NDArray[Any]


@dataclass
class _Binding:
    """One thread uses it at a time. It holds the inputs and the outputs of its last run."""

    io: onnxruntime.IOBinding
    inputs: Sequence[Array | None]
    layout: object = field(default_factory=object)


class Graph:
    """An ONNX graph on one thread, which takes its inputs by name from whatever arrays it is offered.

    Threads may share it.
    """

    def __init__(self, serialized: bytes, varied_shapes: bool = False) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        # The graphs are written lean. Optimising them triples the time to load, and saves none when they run.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        # An arena never gives memory back, so each graph would keep the most that it has ever needed.
        options.enable_cpu_mem_arena = False
        # A plan of the memory saves a fifth of a run, and costs more than that where the next run has other shapes.
        options.enable_mem_pattern = not varied_shapes
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(serialized, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no base class.
            raise ReleaseError(f"a graph of this release cannot be loaded: {error}") from error
        self._inputs = [node.name for node in self._session.get_inputs()]
        self._outputs = [node.name for node in self._session.get_outputs()]
        self._idle: list[_Binding] = []

    def __call__(self, arrays: Mapping[str, Array]) -> dict[str, Array]:
        try:
            outputs = self._session.run(self._outputs, {name: arrays[name] for name in self._inputs})
        except Exception as error:
            raise _failed(error) from error
        return dict(zip(self._outputs, outputs, strict=True))

    def lists(self, arrays: Mapping[str, Array], layout: object) -> dict[str, Any]:
        """The outputs as lists, for one run after another that differ in little.

        Handing over a hundred inputs takes a quarter of a list's time, so only those that are new are bound. An array
        must therefore not be changed afterwards. An equal `layout` says that the outputs should keep their shapes.
        """
        try:
            binding = self._idle.pop()
        except IndexError:
            binding = _Binding(self._session.io_binding(), [None] * len(self._inputs))
        try:
            offered = list(map(arrays.__getitem__, self._inputs))
            for at in compress(count(), map(is_not, offered, binding.inputs)):
                binding.io.bind_cpu_input(self._inputs[at], offered[at])
            if layout != binding.layout or not self._ran_in_place(binding.io):
                for name in self._outputs:
                    binding.io.bind_output(name)
                self._session.run_with_iobinding(binding.io)
            found = dict(zip(self._outputs, map(np.ndarray.tolist, binding.io.copy_outputs_to_cpu()), strict=True))
        except Exception as error:
            raise _failed(error) from error
        binding.inputs, binding.layout = offered, layout
        self._idle.append(binding)
        return found

    def _ran_in_place(self, io: onnxruntime.IOBinding) -> bool:
        """Writes over the outputs of the last run, which fails if one has another shape now."""
        try:
            self._session.run_with_iobinding(io)
        except RuntimeError:
            return False
        return True


def _failed(error: Exception) -> ReleaseError:
    return ReleaseError(f"a graph of this release failed: {error}")
