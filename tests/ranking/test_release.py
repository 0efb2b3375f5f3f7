"""The files of a release."""

import contextlib
import zlib
from dataclasses import replace

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from pocketrec_server.learning.dataset import Item
from pocketrec_server.learning.sparse import top_entries, top_products
from pocketrec_shared.errors import ReleaseError
from pocketrec_shared.ranking.query import Query
from pocketrec_shared.release.part import Part
from tests.support.world import World, dataset, event, ids

PART = Part(
    "profile",
    {"name": "é"},
    {"a": np.arange(6).reshape(2, 3), "none": np.empty((0, 2), np.float32), "one": np.array(True)},
)


def test_a_part_comes_back_whole_shipped_or_mapped(tmp_path):
    (tmp_path / "part").write_bytes(PART.plain())
    for part in (Part.from_shipped(PART.shipped()), Part.open(tmp_path / "part")):
        assert (part.kind, part.meta) == (PART.kind, PART.meta)
        np.testing.assert_equal(dict(part.arrays), PART.arrays)


@given(st.integers(0, len(PART.shipped()) - 1))
def test_a_cut_file_is_refused(length):
    with pytest.raises(ReleaseError):
        Part.from_shipped(PART.shipped()[:length])


@given(st.integers(0, len(PART.plain()) - 1), st.integers(0, 255))
def test_a_damaged_header_raises_no_other_error(at, byte):
    plain = bytearray(PART.plain())
    plain[at] = byte
    with contextlib.suppress(ReleaseError):
        assert Part.from_shipped(zlib.compress(plain, wbits=31)).arrays


def test_a_newer_format_asks_for_an_upgrade():
    newer = PART.plain().replace(b'"format":1', b'"format":2')
    with pytest.raises(ReleaseError, match="upgrade PocketRec"):
        Part.from_shipped(zlib.compress(newer, wbits=31))


def test_graphs_are_standard_onnx_of_the_pinned_version(town):
    graphs = [
        onnx.load_from_string(array.tobytes()) for name, array in town.model.arrays.items() if name.endswith(".onnx")
    ]
    assert len(graphs) > 5
    for graph in graphs:
        onnx.checker.check_model(graph)
        assert (graph.ir_version, [(opset.domain, opset.version) for opset in graph.opset_import]) == (8, [("", 17)])
    assert town.model.arrays["factor_level"].dtype == np.int8


def test_parts_that_do_not_belong_together_are_refused(town):
    other = World(dataset([event("u1", "tea")]))
    town.ranker.self_test(town.profile("u1"))
    with pytest.raises(ReleaseError, match="not made with this model"):
        town.ranker.self_test(other.profile("u1"))
    for items in (town.dataset.items[:-1], town.dataset.items[::-1]):
        with pytest.raises(ReleaseError, match="does not hold the items"):
            town.with_items(items)


def test_the_self_test_finds_a_broken_graph(town):
    broken = World(dataset([event("u1", "tea")]))
    broken.model = replace(broken.model, arrays={**broken.model.arrays, "together.onnx": np.zeros(9, np.uint8)})
    with pytest.raises(ReleaseError, match="cannot be loaded"):
        broken.with_items(broken.dataset.items).self_test(None)


def test_ids_are_opaque():
    names = ["007", "7", "NA", "1e5", "12345678901234567890", "寿司", "{distance}"]
    assert ids(World(dataset(items=[Item(name) for name in names])).person().recommend(Query())) == names


def test_no_row_is_its_own_neighbour_in_any_threads_share():
    rows = sparse.csr_array(np.random.default_rng(0).random((2100, 4), np.float32))
    dense = (rows @ rows.T).toarray()
    np.fill_diagonal(dense, 0)
    best = top_products(rows, rows.T.tocsr(), 1, skip_diagonal=True)
    assert not best.diagonal().any()
    assert np.allclose(best.data, dense.max(axis=1))


@given(st.integers(0, 10**6), st.integers(0, 6), st.integers(1, 3))
def test_top_products_equal_the_dense_product(seed, k, min_terms):
    rng = np.random.default_rng(seed)
    left, right = (rng.integers(-1, 3, shape).astype(np.float32) for shape in ((5, 6), (6, 9)))
    dense = np.maximum(left @ right, 0) * ((left != 0).astype(int) @ (right != 0) >= min_terms)
    np.put_along_axis(dense, np.argsort(-dense, axis=1, kind="stable")[:, k:], 0, axis=1)
    assert (top_products(sparse.csr_array(left), sparse.csr_array(right), k, min_terms).toarray() == dense).all()
    if min_terms == 1:
        assert (top_entries(sparse.csr_array(left @ right), k).toarray() == dense).all()
