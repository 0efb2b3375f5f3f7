"""A whole row of float32 numbers as one value inside a numba function, with `+`, `-`, `*` and `number * row`.

The compiler vectorises a loop only if it is long, and a row of factors is not. These compile to the processor's own
vector instructions, whichever it has, and stay in its registers. Tables are matrices that come from `padded`.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from pocketrec_server.learning.dataset import Array

#: The length of rows, as that of a tuple: numba knows this when it compiles, which it does once for each length.
Width = tuple[int, ...]
_BLOCK = 8
_CACHE_LINE_BYTES = 64
_FAST = ("contract", "reassoc")


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, size: int) -> None:
        super().__init__(f"Lanes{size}")
        self.size = size


register_model(_Lanes)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, ir.VectorType(ir.FloatType(), kind.size))
)


def padded(table: Array) -> Array:
    """A float32 copy, with columns of zeros added up to whole blocks. It begins where a line of the cache does."""
    height, width = len(table), table.shape[1] + -table.shape[1] % _BLOCK
    cells = np.zeros(height * width + _CACHE_LINE_BYTES, np.float32)
    copy = cells[-cells.ctypes.data % _CACHE_LINE_BYTES // cells.itemsize :][: height * width].reshape(height, width)
    copy[:, : table.shape[1]] = table
    return copy


def width_of(table: Array) -> Width:
    return (0,) * int(table.shape[1] // _BLOCK)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, kind: _Lanes) -> Any:
    table = context.make_array(signature.args[0])(context, builder, arguments[0])
    cell = builder.gep(table.data, [builder.mul(arguments[1], arguments[1].type(kind.size))])
    return builder.bitcast(cell, context.get_value_type(kind).as_pointer())


def _in_every_lane(context: Any, builder: Any, number: Any, kind: _Lanes) -> Any:
    first = builder.insert_element(context.get_value_type(kind)(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), kind.size)(None))


@intrinsic  # type: ignore[untyped-decorator]
def load(_: Any, table: Any, row: Any, width: Any) -> Any:
    """`table[row]`."""
    kind = _Lanes(_BLOCK * len(width))

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments, kind), align=4)

    return kind(table, types.intp, width), emit


@intrinsic  # type: ignore[untyped-decorator]
def store(_: Any, table: Any, row: Any, value: Any) -> Any:
    """`table[row] = value`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments, value), align=4)

    return types.void(table, types.intp, value), emit


@intrinsic  # type: ignore[untyped-decorator]
def spread(_: Any, number: Any, width: Any) -> Any:
    """The number in every lane."""
    kind = _Lanes(_BLOCK * len(width))
    return kind(types.float32, width), lambda context, builder, _, given: _in_every_lane(
        context, builder, given[0], kind
    )


@intrinsic  # type: ignore[untyped-decorator]
def total(_: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), arguments[0].type])
        add = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fadd.v{value.size}f32")
        return builder.call(add, [ir.FloatType()(-0.0), arguments[0]], fastmath=_FAST)

    return types.float32(value), emit


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, table: Any, row: Any) -> Any:
    """Asks for the start of a row of any matrix, and does not wait for it. A row that is not there does no harm."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array = context.make_array(table)(context, builder, arguments[0])
        cell = cgutils.get_item_pointer(context, builder, table, array, [arguments[1], arguments[1].type(0)])
        hints = [ir.IntType(32)(hint) for hint in (0, 3, 1)]  # To read, into every cache, as data.
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *(hint.type for hint in hints)])
        ask = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(ask, [builder.bitcast(cell, cgutils.voidptr_t), *hints])

    return types.void(table, types.intp), emit


def _define(symbol: Callable[[Any, Any], Any], instruction: str) -> None:
    def result(left: Any, right: Any) -> _Lanes | None:
        return right if isinstance(right, _Lanes) and (left == right or isinstance(left, types.Float)) else None

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (left_type, kind), (left, right) = signature.args, arguments
        if left_type != kind:
            left = _in_every_lane(context, builder, context.cast(builder, left, left_type, types.float32), kind)
        return getattr(builder, instruction)(left, right, flags=_FAST)

    type_callable(symbol)(lambda _: result)
    for left in _Lanes, types.Float:
        lower_builtin(symbol, left, _Lanes)(emit)


for _name in "add", "sub", "mul":
    _define(getattr(operator, _name), f"f{_name}")
    _define(getattr(operator, f"i{_name}"), f"f{_name}")
