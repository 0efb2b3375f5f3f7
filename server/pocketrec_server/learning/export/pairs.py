"""Tables of item pairs, which are most of a model. They ship packed, and `load` lays them out.

Laid out, a table has rows of one width, and each item names the same number of them. The first row is empty.
"""

from functools import reduce

import numpy as np
from scipy import sparse

from pocketrec_server.learning.export.arrays import item_count
from pocketrec_server.learning.export.builder import Builder
from pocketrec_server.learning.export.value import Value
from pocketrec_server.learning.sparse import row_of_entry
from pocketrec_shared.runtime import Array

#: A weight ships as its square root, in so many steps.
_STEPS = 255
#: Rows of this width are a little slower to read than one for each item, and are used where they save so many places.
_NARROW, _WORTH_SAVING = 12, 400_000


def pair_arrays(name: str, matrix: sparse.csr_array) -> dict[str, Array]:
    """For a square matrix with short rows and weights up to 1.

    The columns are given as the gaps between them, with their low bytes apart from the others. That compresses to half
    of what the columns would.
    """
    gaps = np.diff(packed(matrix, matrix.indices), prepend=0) % matrix.shape[1]
    planes = gaps.astype("<u4").view(np.uint8).reshape(-1, 4).T[: int(gaps.max()).bit_length() // 8 + 1]
    roots = np.round(np.sqrt(matrix.data) * _STEPS).clip(1, _STEPS).astype(np.uint8)
    return {
        f"{name}_length": np.diff(matrix.indptr).astype(np.uint8),
        f"{name}_gaps": np.ascontiguousarray(planes),
        f"{name}_roots": packed(matrix, roots),
    }


def packed(matrix: sparse.csr_array, entries: Array) -> Array:
    """`entries`, which go beside `matrix.data`, in the order of `pair_arrays`. A first 0 is for the empty row."""
    return np.pad(entries[np.lexsort((matrix.indices, row_of_entry(matrix)))], (1, 0))


def _layout(g: Builder, name: str) -> tuple[int, int]:
    """The width of a row, and how many each item names."""
    length = g.example(f"{name}_length").astype(int)
    longest = int(length.max(initial=1))
    named = -(-longest // _NARROW)
    saved = np.count_nonzero(length) * longest - (-length // _NARROW).sum() * -_NARROW - len(length) * named
    return (_NARROW, named) if saved > _WORTH_SAVING else (longest, 1)


def unpacked(g: Builder, name: str, entries: Value) -> Value:
    """[rows, width] from `packed` entries."""
    width, length = _layout(g, name)[0], g[f"{name}_length"].to(np.int32)
    length = g.concat([[1], length[length > 0]])
    # How far on from each entry the next one lies in the table.
    steps = g.full(g[f"{name}_roots"].size(), 1, np.int32).put(length.op("CumSum", 0) - 1, -length % width + 1)
    table = g.full(steps.sum(keep=True).whole(), 0, entries.dtype).put(steps.op("CumSum", 0, exclusive=1), entries)
    return table.reshape(-1, width)


def load_pairs(g: Builder, name: str) -> dict[str, Value]:
    """An item that is newer than the table has no pairs, and nor has item -1."""
    (width, named), length = _layout(g, name), g[f"{name}_length"].to(np.int32)
    planes = [g[f"{name}_gaps"][at].to(np.int32) for at in range(len(g.example(f"{name}_gaps")))]
    gaps = reduce(lambda high, low: high * 256 + low, reversed(planes))
    taken = (length.op("Pad", g.concat([[0], item_count(g) + 1 - length.size()])).new_axis() + (width - 1)) / width
    rows = (taken.op("CumSum", 0, exclusive=1) + np.arange(1, named + 1)) * (taken > np.arange(named)).to(np.int32)
    return {
        f"{name}_rows": rows,
        f"{name}_column": unpacked(g, name, (gaps.whole().op("CumSum", 0) % length.size()).to(np.int32)),
        f"{name}_root": unpacked(g, name, g[f"{name}_roots"]),
    }


def pair_rows(g: Builder, name: str, items: Value, table: str) -> Value:
    """[items, any] from a table that was `unpacked`."""
    width, named = _layout(g, name)
    return g[f"{name}_{table}"][g[f"{name}_rows"][items]].reshape(-1, width * named)


def read_pairs(g: Builder, name: str, items: Value, scale: Value | float = 1.0) -> tuple[Value, Value]:
    """The other items and the weights times `scale`, both [items, any]. A weight of 0 pads a row."""
    roots = pair_rows(g, name, items, "root").real()
    return pair_rows(g, name, items, "column"), roots * roots * (scale / _STEPS**2)
