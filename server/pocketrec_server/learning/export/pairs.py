"""Tables of item pairs, which are most of a model. They ship packed, and `load` lays them out a row for each item."""

from functools import reduce

import numpy as np
from scipy import sparse

from pocketrec_server.learning.export.arrays import load_table
from pocketrec_server.learning.export.builder import Builder
from pocketrec_server.learning.export.value import Value
from pocketrec_server.learning.sparse import row_of_entry
from pocketrec_shared.runtime import Array

#: A weight ships as its square root, in so many steps.
_STEPS = 255


def pair_arrays(name: str, matrix: sparse.csr_array) -> dict[str, Array]:
    """For a square matrix with short rows and weights up to 1.

    A row's columns are given as the gaps between them, with their low bytes apart from the others. That compresses to
    half of what the columns would.
    """
    columns, length = packed(matrix, matrix.indices), np.diff(matrix.indptr)
    gaps, firsts = np.diff(columns, prepend=0), matrix.indptr[:-1][length > 0] + 1
    gaps[firsts] = columns[firsts]
    planes = gaps.astype("<u4").view(np.uint8).reshape(-1, 4).T[: int(gaps.max()).bit_length() // 8 + 1]
    roots = np.round(np.sqrt(matrix.data) * _STEPS).clip(1, _STEPS).astype(np.uint8)
    return {
        f"{name}_length": length.astype(np.uint8),
        f"{name}_gaps": np.ascontiguousarray(planes),
        f"{name}_roots": packed(matrix, roots),
    }


def packed(matrix: sparse.csr_array, entries: Array) -> Array:
    """`entries`, which go beside `matrix.data`, in the order of `pair_arrays`. A first 0 is for the empty row."""
    return np.pad(entries[np.lexsort((matrix.indices, row_of_entry(matrix)))], (1, 0))


def unpacked(g: Builder, name: str, entries: Value) -> Value:
    """[rows, width] from `packed` entries. Empty rows take no room: the first row stands for them all."""
    length = g[f"{name}_length"].to(np.int32)
    length = g.concat([[1], length[length > 0]])
    width = length.reduce("Max", keep=True)
    # How far on from each entry the next one lies in the table.
    steps = g.full(g[f"{name}_roots"].size(), 1, np.int32).put(length.op("CumSum", 0) - 1, width - length + 1)
    table = g.full(length.size() * width.whole(), 0, entries.dtype).put(steps.op("CumSum", 0, exclusive=1), entries)
    return table.op("Reshape", g.concat([length.size(), [-1]]))


def load_pairs(g: Builder, name: str) -> dict[str, Value]:
    planes = [g[f"{name}_gaps"][at].to(np.int32) for at in range(g.shape_of(f"{name}_gaps")[0])]
    gaps = reduce(lambda high, low: high * 256 + low, reversed(planes))
    return load_table(g, name) | {
        f"{name}_column": unpacked(g, name, gaps).op("CumSum", 1),
        f"{name}_root": unpacked(g, name, g[f"{name}_roots"]),
    }


def pair_rows(g: Builder, name: str, items: Value, table: str) -> Value:
    """[items, width] from a table that was `unpacked`."""
    return g[f"{name}_{table}"][g[f"{name}_row"].pick(items)]


def read_pairs(g: Builder, name: str, items: Value, scale: Value | float = 1.0) -> tuple[Value, Value]:
    """The other items and the weights times `scale`, both [items, width]. A weight of 0 pads a row."""
    roots = pair_rows(g, name, items, "root").real()
    return pair_rows(g, name, items, "column"), roots * roots * (scale / _STEPS**2)
