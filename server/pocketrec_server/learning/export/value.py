"""A tensor of a graph under construction, with NumPy's notation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike
from onnx import helper

from pocketrec_shared.runtime import Array

if TYPE_CHECKING:
    from pocketrec_server.learning.export.builder import Builder

END = 2**62


@dataclass(frozen=True, eq=False)
class Value:
    """A plain number or array beside a `Value` takes its type. Two values must already have the same type."""

    graph: Builder
    name: str
    dtype: np.dtype[Any]

    def op(self, kind: str, *others: Operand | None, dtype: DTypeLike | None = None, **attributes: Any) -> Value:
        """Any operator with this value as its first input. The result has this value's type unless `dtype` is given."""
        return self.graph.node(kind, [self, *others], [self.dtype if dtype is None else dtype], **attributes)[0]

    def like(self, other: Operand) -> Value:
        return other if isinstance(other, Value) else self.graph.constant(np.asarray(other, self.dtype))

    def __add__(self, other: Operand) -> Value:
        return self.op("Add", self.like(other))

    def __sub__(self, other: Operand) -> Value:
        return self.op("Sub", self.like(other))

    def __mul__(self, other: Operand) -> Value:
        return self.op("Mul", self.like(other))

    def __truediv__(self, other: Operand) -> Value:
        """Whole numbers divide towards zero."""
        return self.op("Div", self.like(other))

    def __mod__(self, other: Operand) -> Value:
        return self.op("Mod", self.like(other))

    def __matmul__(self, other: Operand) -> Value:
        return self.op("MatMul", self.like(other))

    def dot(self, vector: Operand) -> Value:
        """A matrix times a vector. Given the vector itself, onnxruntime multiplies row by row, ten times slower."""
        column = vector.new_axis() if isinstance(vector, Value) else np.reshape(vector, (-1, 1))
        return (self @ column).reshape(-1)

    def times_plus(self, right: Operand, addend: Operand, transposed: bool = False) -> Value:
        """`self @ right + addend` for matrices, in one operator. `transposed` is for `right`."""
        return self.op("Gemm", self.like(right), self.like(addend), transB=int(transposed) or None)

    def __radd__(self, other: float) -> Value:
        return self + other

    def __rmul__(self, other: float) -> Value:
        return self * other

    def __rsub__(self, other: Operand) -> Value:
        return self.like(other) - self

    def __rtruediv__(self, other: Operand) -> Value:
        return self.like(other) / self

    def __rmatmul__(self, other: Sequence[Any]) -> Value:
        return self.like(other) @ self

    def __neg__(self) -> Value:
        return self.op("Neg")

    def __lt__(self, other: Value | float) -> Value:
        return self.op("Less", self.like(other), dtype=bool)

    def __le__(self, other: Value | float) -> Value:
        return self.op("LessOrEqual", self.like(other), dtype=bool)

    def __gt__(self, other: Operand) -> Value:
        return self.op("Greater", self.like(other), dtype=bool)

    def __ge__(self, other: Value | float) -> Value:
        return self.op("GreaterOrEqual", self.like(other), dtype=bool)

    def equals(self, other: Operand) -> Value:
        return self.op("Equal", self.like(other), dtype=bool)

    def __and__(self, other: Operand) -> Value:
        return self.op("And", self.like(other))

    def __or__(self, other: Operand) -> Value:
        return self.op("Or", self.like(other))

    def __invert__(self) -> Value:
        return self.op("Not")

    def __getitem__(self, rows: Operand) -> Value:
        """Rows by number or, for a mask, where it holds."""
        return self.take(rows, 0)

    def take(self, positions: Operand, axis: int) -> Value:
        if isinstance(positions, Value) and positions.dtype == bool:
            return self.op("Compress", positions, axis=axis)
        return self.op("Gather", positions, axis=axis or None)

    def at(self, positions: Value) -> Value:
        """`self[positions]` for a vector and thousands of positions: GatherElements is five times as fast as Gather."""
        return self.pick(positions.reshape(-1)).op("Reshape", positions.shape(), allowzero=1)

    def pick(self, positions: Value) -> Value:
        """`at` for positions that are a vector too."""
        return self.op("GatherElements", positions)

    def pick_columns(self, positions: Value, height: int) -> Value:
        """`take(positions, 1)` for a matrix of `height` rows, in a third of the time."""
        return self.op("GatherElements", positions.op("Expand", [height, 1]), axis=1)

    def span(self, start: Value | int, stop: Value | int = END, axis: int = 0) -> Value:
        ends = [end.reshape(1) if isinstance(end, Value) else [end] for end in (start, stop)]
        return self.op("Slice", *ends, [axis])

    def split(self, *sizes: int) -> list[Value]:
        """Parts of these sizes along the first axis."""
        return self.graph.node("Split", [self, sizes], [self.dtype] * len(sizes))

    def reversed(self) -> Value:
        return self.op("Slice", [-1], [-END], [0], [-1])

    def put(self, positions: Value, values: Value, add: bool = False) -> Value:
        """A copy of a vector with `values` written, or added, at `positions`."""
        return self.op("ScatterElements", positions, values, reduction="add" if add else None)

    def where(self, chosen: Operand, otherwise: Operand) -> Value:
        """For a mask. Two plain numbers give float32."""
        typed = next((side for side in (chosen, otherwise) if isinstance(side, Value)), None)
        typed = self.graph.constant(0.0) if typed is None else typed
        return self.op("Where", typed.like(chosen), typed.like(otherwise), dtype=typed.dtype)

    def to(self, dtype: DTypeLike) -> Value:
        if self.dtype == dtype:
            return self
        return self.op("Cast", dtype=dtype, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def real(self) -> Value:
        return self.to(np.float32)

    def whole(self) -> Value:
        return self.to(np.int64)

    def reshape(self, *shape: int) -> Value:
        """-1 stands for the rest, and 0 for the same length as before."""
        return self.op("Reshape", np.array(shape, np.int64))

    def new_axis(self, axis: int = -1) -> Value:
        return self.op("Unsqueeze", [axis])

    def transposed(self) -> Value:
        return self.op("Transpose")

    def shape(self) -> Value:
        return self.op("Shape", dtype=np.int64)

    def size(self, axis: int = 0) -> Value:
        """The length of an axis, in a vector of one."""
        return self.op("Shape", dtype=np.int64, start=axis, end=axis + 1)

    def sum(self, axis: int | None = None, keep: bool = False) -> Value:
        return self.op("ReduceSum", None if axis is None else [axis], keepdims=int(keep))

    def reduce(self, kind: str, axis: int | None = None, keep: bool = False) -> Value:
        """`kind` is Max, Min, Mean, L1, L2 or SumSquare."""
        return self.op(f"Reduce{kind}", axes=None if axis is None else [axis], keepdims=int(keep))

    def argmax(self, axis: int = 0, keep: bool = False) -> Value:
        return self.op("ArgMax", dtype=np.int64, axis=axis, keepdims=int(keep))

    def top(self, k: Value | int, axis: int = 0) -> tuple[Value, Value]:
        """The largest `k` or fewer, in order, and their positions. Of equals the earlier comes first."""
        return self.exact_top(self.size(axis).at_most(k), axis)

    def exact_top(self, k: Value | int, axis: int = 0, ordered: bool = True) -> tuple[Value, Value]:
        """As `top`, where there are sure to be as many."""
        count = k if isinstance(k, Value) else [k]
        dtypes = [self.dtype, np.dtype(np.int64)]
        values, positions = self.graph.node("TopK", [self, count], dtypes, axis=axis, sorted=None if ordered else 0)
        return values, positions

    def top_above(self, k: int, floor: float) -> Value:
        """The positions of `top`, less those of `floor` or under."""
        values, positions = self.top(k)
        return positions[values > floor]

    def nonzero(self) -> Value:
        return self.op("NonZero", dtype=np.int64).reshape(-1)

    def at_least(self, floor: Operand) -> Value:
        return self.op("Max", self.like(floor))

    def at_most(self, ceiling: Operand) -> Value:
        return self.op("Min", self.like(ceiling))

    def clip(self, floor: float, ceiling: float) -> Value:
        return self.op("Clip", self.like(floor), self.like(ceiling))

    def is_nan(self) -> Value:
        return self.op("IsNaN", dtype=bool)

    def log(self) -> Value:
        return self.op("Log")

    def log1p(self) -> Value:
        return (self + 1).log()

    def exp(self) -> Value:
        return self.op("Exp")

    def sqrt(self) -> Value:
        return self.op("Sqrt")

    def relu(self) -> Value:
        return self.op("Relu")


Operand = Value | Array | float | Sequence[Any]
