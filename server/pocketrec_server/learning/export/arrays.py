"""The compact forms in which matrices ship, each with the graph code that reads it."""

import numpy as np
from scipy import sparse

from pocketrec_server.learning.export.builder import Builder
from pocketrec_server.learning.export.value import Value
from pocketrec_server.learning.sparse import row_of_entry
from pocketrec_shared.runtime import Array


def eight_bit(factors: Array) -> tuple[Array, Array]:
    """int8 rows and a float32 scale for each, whose product is close to `factors`."""
    scale = (np.abs(factors).max(axis=1, initial=0) / 127).astype(np.float32)
    return np.round(factors / np.maximum(scale, 1e-30)[:, None]).astype(np.int8), scale


def _largest_first(matrix: sparse.csr_array) -> Array:
    return np.lexsort((matrix.indices, -matrix.data, row_of_entry(matrix)))


def table_arrays(name: str, matrix: sparse.csr_array) -> dict[str, Array]:
    """A sparse matrix with a short row for each item, padded to the longest so that a graph reads it in one step.

    Empty rows take no room: the table's first row stands for them all.
    """
    length, order = np.diff(matrix.indptr), _largest_first(matrix)
    filled = np.arange(length.max(initial=1)) < np.append(0, length[length > 0])[:, None]
    columns, weights = np.zeros(filled.shape, np.int32), np.zeros(filled.shape, np.float16)
    columns[filled], weights[filled] = matrix.indices[order], matrix.data[order]
    return {f"{name}_length": length.astype(np.uint8), f"{name}_column": columns, f"{name}_weight": weights}


def load_table(g: Builder, name: str) -> dict[str, Value]:
    """Where each item's row is. That of an item newer than the table is empty, and so is that of item -1."""
    filled = g[f"{name}_length"].to(bool).to(np.int32)
    return {f"{name}_row": g.concat([padded_to_catalogue(g, filled.op("CumSum", 0) * filled), [0]])}


def read_table(g: Builder, name: str, items: Value) -> tuple[Value, Value]:
    """The columns and weights of `table_arrays`, both [items, width]."""
    rows = g[f"{name}_row"].pick(items)
    return g[f"{name}_column"][rows], g[f"{name}_weight"][rows].real()


def packed_rows(name: str, matrix: sparse.csr_array) -> dict[str, Array]:
    """A sparse matrix with rows of any length, each row's largest entry first. A last entry of weight 0 pads them."""
    order = _largest_first(matrix)
    return {
        f"{name}_start": matrix.indptr.astype(np.int32),
        f"{name}_column": np.append(matrix.indices[order], 0).astype(np.int32),
        f"{name}_weight": np.append(matrix.data[order], 0).astype(np.float16),
    }


def read_rows(g: Builder, name: str, rows: Value, width: int | None) -> tuple[Value, Value]:
    """The columns and weights of `packed_rows`, both [rows, width]. No width means whole rows.

    A row that the matrix lacks is empty, and so is row -1.
    """
    start = g[f"{name}_start"]
    first, end = (start[row.whole().at_most(start.size() - 1)].new_axis() for row in (rows, rows + 1))
    if width is None:
        entries = first + g.arange(g.concat([(end - first).reshape(-1), [1]]).reduce("Max").whole()).to(np.int32)
    else:
        entries = first + np.arange(width)
    entries = (entries + 1) * (entries < end).to(np.int32) - 1
    return g[f"{name}_column"].at(entries), g[f"{name}_weight"].at(entries).real()


def summed(g: Builder, size: Value, columns: Value, weights: Value) -> Value:
    """A dense vector of `size` that holds the sum of the weights of each column."""
    return g.full(size, 0).put(columns.reshape(-1), weights.reshape(-1), add=True)


def item_count(g: Builder) -> Value:
    return g["item_kind"].size()


def padded_to_catalogue(g: Builder, array: Value, rank: int = 1) -> Value:
    """An array with a row for each item of the model, and zeros for the items that have come since."""
    return array.op("Pad", g.concat([[0] * rank, item_count(g) - array.size(), [0] * (rank - 1)]))
