"""Writes ONNX graphs that every supported runtime loads."""

import hashlib
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count, product
from string import ascii_letters, digits
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike
from onnx import helper, numpy_helper

from pocketrec_server.learning.export.value import Operand, Value
from pocketrec_shared.runtime import Array, Graph

# The newest that onnxruntime 1.21 and onnxruntime-web both load.
IR_VERSION = 8
OPSET = 17
_LARGE_BYTES = 1500


class Builder:
    """`builder["name"]` is an input, with the type and rank of `examples["name"]` and any size."""

    def __init__(self, examples: Mapping[str, Array]) -> None:
        self._examples = examples
        self._defined: dict[str, Value] = {}
        self._nodes: list[onnx.NodeProto] = []
        # What has been computed in this scope or around it, so that a formula may ask twice and pay once.
        self._known: ChainMap[tuple[str, ...], list[Value]] = ChainMap()
        self._constants: dict[tuple[str, tuple[int, ...], bytes], tuple[str, Array]] = {}
        # Names are half of a graph's bytes. No array has one of two letters, or one with a capital.
        letters = (product(ascii_letters + digits, repeat=2) for _ in count())
        self._names = ("X" * round + "".join(pair) for round, pairs in enumerate(letters) for pair in pairs)

    def __getitem__(self, name: str) -> Value:
        return self._defined.get(name) or Value(self, name, self._examples[name].dtype)

    def example(self, name: str) -> Array:
        """Only an array of the model is sure to be the same when the graph runs."""
        return self._examples[name]

    def define(self, outputs: dict[str, Value]) -> dict[str, Value]:
        """Lets the rest of this graph read some of its outputs by name, as later graphs will."""
        self._defined |= outputs
        return outputs

    def constant(self, value: Operand) -> Value:
        """Python's floats become float32, and its whole numbers int64."""
        if isinstance(value, Value):
            return value
        array = np.asarray(value)
        if array.dtype == np.float64 and not isinstance(value, np.ndarray):
            array = array.astype(np.float32)
        key = (array.dtype.name, array.shape, array.tobytes())
        if key not in self._constants:
            self._constants[key] = next(self._names), np.array(array, order="C")
        return Value(self, self._constants[key][0], array.dtype)

    def node(
        self, kind: str, inputs: Sequence[Operand | None], dtypes: Sequence[DTypeLike], **attributes: Any
    ) -> list[Value]:
        """One operator, with an output for each of `dtypes`. None skips an optional input or attribute."""
        names = ["" if value is None else self.constant(value).name for value in inputs]
        key = (kind, *names, *(f"{name}={getattr(value, 'name', '') or value}" for name, value in attributes.items()))
        if key not in self._known:
            self._known[key] = [Value(self, next(self._names), np.dtype(dtype)) for dtype in dtypes]
            self._nodes.append(helper.make_node(kind, names, [value.name for value in self._known[key]], **attributes))
        return self._known[key]

    def concat(self, values: Sequence[Operand], axis: int = 0) -> Value:
        typed = next(value for value in values if isinstance(value, Value))
        if len(values) == 1:
            return typed
        return self.node("Concat", [typed.like(value) for value in values], [typed.dtype], axis=axis)[0]

    def stack(self, values: Sequence[Value], axis: int = 0) -> Value:
        return self.concat([value.new_axis(axis) for value in values], axis)

    def full(self, shape: Value, fill: float, dtype: DTypeLike = np.float32) -> Value:
        return shape.op("ConstantOfShape", dtype=dtype, value=numpy_helper.from_array(np.array([fill], dtype)))

    def arange(self, stop: Value) -> Value:
        return self.constant(0).op("Range", stop.reshape(), 1)

    def when(self, condition: Value, then: Callable[[], Value], otherwise: Callable[[], Value]) -> Value:
        """Computes only the branch that the condition picks."""
        return self.when_several(condition, lambda: [then()], lambda: [otherwise()])[0]

    def when_several(
        self, condition: Value, then: Callable[[], Sequence[Value]], otherwise: Callable[[], Sequence[Value]]
    ) -> list[Value]:
        (first, results), (second, _) = self._subgraph([], then), self._subgraph([], otherwise)
        return self.node("If", [condition], [value.dtype for value in results], then_branch=first, else_branch=second)

    def loop(self, go_on: Value, state: Sequence[Value], step: Callable[..., Sequence[Value]]) -> list[Value]:
        """While `go_on`, replaces it and the vectors of the state by `step(*state)`."""
        dtypes: list[DTypeLike] = [np.int64, bool, *(value.dtype for value in state)]
        inputs = [Value(self, next(self._names), np.dtype(dtype)) for dtype in dtypes]
        body, _ = self._loop_body(inputs, lambda: step(*inputs[2:]))
        return [value.reshape(-1) for value in self.node("Loop", [None, go_on, *state], dtypes[2:], body=body)]

    def each_row(self, table: Value, compute: Callable[[Value], Value]) -> Value:
        """The stack of `compute(row)` for each row of a table that has some."""
        inputs = [Value(self, next(self._names), np.dtype(dtype)) for dtype in (np.int64, bool)]
        body, (_, result) = self._loop_body(inputs, lambda: [inputs[1], compute(table[inputs[0]])])
        return self.node("Loop", [table.size().reshape(), True], [result.dtype], body=body)[0]

    def finish(self, outputs: Mapping[str, Value], large: dict[str, Array] | None = None) -> bytes:
        """The graph, less whatever the outputs do not need.

        Given `large`, the large constants go there and become inputs, each named for its content.
        """
        own = self._own_outputs(list(outputs.values()))
        needed, nodes = {value.name for value in own}, []
        for node in reversed(self._nodes):
            if needed.intersection(node.output):
                nodes.append(node)
                needed.update(name for inner in _with_subgraphs(node) for name in inner.input)
        public = {value.name: name for name, value in zip(outputs, own, strict=True)}
        given = {name: example for name, example in self._examples.items() if name in needed}
        constants = []
        for key, (name, array) in self._constants.items():
            if name in needed and large is not None and array.nbytes > _LARGE_BYTES:
                public[name] = f"constant_{hashlib.sha256(repr(key[:2]).encode() + key[2]).hexdigest()[:8]}"
                large[public[name]] = given[public[name]] = array
            elif name in needed:
                constants.append(numpy_helper.from_array(array, name))
        for node in (inner for outer in nodes for inner in _with_subgraphs(outer)):
            for names in (node.input, node.output):
                if not public.keys().isdisjoint(names):
                    names[:] = [public.get(name, name) for name in names]
        inputs = [_declare(name, given[name].dtype, given[name].ndim) for name in sorted(given)]
        declared = [_declare(name, value.dtype) for name, value in outputs.items()]
        graph = helper.make_graph(nodes[::-1], "pocketrec", inputs, declared, constants)
        model = helper.make_model(graph, ir_version=IR_VERSION, opset_imports=[helper.make_opsetid("", OPSET)])
        for output, inferred in zip(
            model.graph.output, onnx.shape_inference.infer_shapes(model).graph.output, strict=True
        ):
            if inferred.type.tensor_type.HasField("shape"):
                output.CopyFrom(
                    _declare(output.name, outputs[output.name].dtype, len(inferred.type.tensor_type.shape.dim))
                )
        return bytes(model.SerializeToString())

    def _own_outputs(self, values: Sequence[Value]) -> list[Value]:
        """Each output must come from a node of its own graph, and be no other output too. A copy costs time."""
        free, outputs = {name for node in self._nodes for name in node.output}, []
        for value in values:
            outputs.append(value if value.name in free else Value(self, next(self._names), value.dtype))
            if value.name not in free:
                self._nodes.append(helper.make_node("Identity", [value.name], [outputs[-1].name]))
            free.discard(value.name)
        return outputs

    def _loop_body(
        self, inputs: Sequence[Value], build: Callable[[], Sequence[Value]]
    ) -> tuple[onnx.GraphProto, list[Value]]:
        body, outputs = self._subgraph(inputs, build)
        for scalar in body.input[:2]:
            scalar.type.tensor_type.shape.SetInParent()
        return body, outputs

    def _subgraph(
        self, inputs: Sequence[Value], build: Callable[[], Sequence[Value]]
    ) -> tuple[onnx.GraphProto, list[Value]]:
        outer, self._nodes, self._known = self._nodes, [], self._known.new_child()
        outputs = self._own_outputs(build())
        nodes, self._nodes, self._known = self._nodes, outer, self._known.parents
        taken, given = ([_declare(value.name, value.dtype) for value in values] for values in (inputs, outputs))
        return helper.make_graph(nodes, next(self._names), taken, given), outputs


def compute(build: Callable[[Builder], Mapping[str, Value]], arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Builds a graph and runs it once: how training shares a formula with the devices."""
    builder = Builder(arrays)
    return Graph(builder.finish(build(builder)))(arrays)


def _declare(name: str, dtype: np.dtype[Any], rank: int | None = None) -> onnx.ValueInfoProto:
    shape = None if rank is None else [None] * rank
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape)


def _with_subgraphs(node: onnx.NodeProto) -> Iterator[onnx.NodeProto]:
    yield node
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from _with_subgraphs(inner)
