"""Item pairs come out of a release as they went in."""

from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pocketrec_server.learning.export.builder import compute
from pocketrec_server.learning.export.pairs import load_pairs, pair_arrays, read_pairs
from pocketrec_server.learning.sparse import matrix


@given(
    seed=st.integers(0, 2**32),
    items=st.sampled_from([1, 7, 256, 257, 70_000]),
    pairs=st.integers(0, 120),
    worth_saving=st.sampled_from([-np.inf, np.inf]),
)
def test_each_items_row_is_read_back_and_newer_items_have_none(seed, items, pairs, worth_saving):
    rng = np.random.default_rng(seed)
    sources = rng.integers(items, size=4)
    cells = np.unique(np.column_stack([rng.choice(sources, pairs), rng.integers(items, size=pairs)]), axis=0)
    weights = rng.uniform(0.001, 1, len(cells))
    asked = np.unique([*sources, 0, items - 1, items, -1])

    def read(g):
        g.define(load_pairs(g, "pair"))
        return dict(zip(("others", "weights"), read_pairs(g, "pair", g["asked"]), strict=True))

    arrays = pair_arrays("pair", matrix(*cells.T, weights, (items, items)))
    with patch("pocketrec_server.learning.export.pairs._WORTH_SAVING", worth_saving):
        found = compute(read, arrays | {"item_kind": np.zeros(items + 1), "asked": asked})
    rows, places = found["weights"].nonzero()
    assert np.column_stack([asked[rows], found["others"][rows, places]]).tolist() == cells.tolist()
    assert np.sqrt(found["weights"][rows, places]) == pytest.approx(np.sqrt(weights), abs=0.002)
