"""Tables of item pairs, which are most of a model. They ship packed, and `load` lays them out a row for each item."""

import numpy as np
from scipy import sparse

from pocketrec_server.learning.export.arrays import load_table, row_entries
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
    gaps, firsts = np.diff(columns, prepend=0), matrix.indptr[np.append(length > 0, True)]
    gaps[firsts] = columns[firsts]
    planes = gaps.astype("<u4").view(np.uint8).reshape(-1, 4).T[: int(gaps.max()).bit_length() // 8 + 1]
    roots = np.round(np.sqrt(matrix.data) * _STEPS).clip(1, _STEPS).astype(np.uint8)
    return {
        f"{name}_length": length.astype(np.uint8),
        f"{name}_gaps": np.ascontiguousarray(planes),
        f"{name}_roots": packed(matrix, roots),
    }


def packed(matrix: sparse.csr_array, entries: Array) -> Array:
    """`entries`, which go beside `matrix.data`, in the order of `pair_arrays`. A last 0 pads the rows."""
    return np.pad(entries[np.lexsort((matrix.indices, row_of_entry(matrix)))], (0, 1))


def unpacked(g: Builder, name: str, entries: Value) -> Value:
    """[rows, width] from `packed` entries. Empty rows take no room: the first row stands for them all."""
    length = g[f"{name}_length"]
    start = g.concat([[0], length.to(np.int32).op("CumSum", 0)])
    return entries.at(row_entries(g, start, g.concat([[-1], length.to(bool).nonzero()]), None))


def load_pairs(g: Builder, name: str) -> dict[str, Value]:
    planes = [unpacked(g, name, g[f"{name}_gaps"][at]).to(np.int32) for at in range(g.shape_of(f"{name}_gaps")[0])]
    gaps = planes.pop()
    while planes:
        gaps = gaps * 256 + planes.pop()
    return load_table(g, name) | {
        f"{name}_column": gaps.op("CumSum", 1),
        f"{name}_root": unpacked(g, name, g[f"{name}_roots"]),
    }


def pair_rows(g: Builder, name: str, items: Value, table: str) -> Value:
    """[items, width] from a table that was `unpacked`."""
    return g[f"{name}_{table}"][g[f"{name}_row"].pick(items)]


def read_pairs(g: Builder, name: str, items: Value, scale: Value | float = 1.0) -> tuple[Value, Value]:
    """The other items and the weights times `scale`, both [items, width]. A weight of 0 pads a row."""
    roots = pair_rows(g, name, items, "root").real()
    return pair_rows(g, name, items, "column"), roots * roots * (scale / _STEPS**2)
