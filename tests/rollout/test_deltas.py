from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from pocketrec_shared.errors import ReleaseError
from pocketrec_shared.release.delta import apply_delta, make_delta
from pocketrec_shared.release.part import Part

ARRAYS = arrays.arrays(
    st.sampled_from(["bool", "uint8", "int32", "int64", "float32"]),
    arrays.array_shapes(min_dims=0, max_dims=2, min_side=0),
)
PARTS = st.dictionaries(st.sampled_from("abc"), ARRAYS).map(lambda found: Part("catalogue", {"n": len(found)}, found))


@settings(max_examples=150, deadline=None, derandomize=True)
@given(PARTS, PARTS)
def test_any_part_comes_back_exactly_from_any_other(old, new):
    assert apply_delta(old, make_delta(old, new)).plain() == new.plain()


def noise(lengths, text):
    return Part("catalogue", {}, {"text": text, "edge": np.cumsum(lengths, dtype=np.int32)})


def test_scattered_edits_that_move_everything_stay_small():
    rng = np.random.default_rng(0)
    lengths, text = rng.integers(5, 60, 50_000), rng.integers(0, 256, 500_000, np.uint8)
    old = noise(lengths, text)
    new = noise(
        np.insert(lengths, [10, 20_000, 40_000], 7), np.delete(np.insert(text, [5, 300_000], 1), range(9000, 9030))
    )
    delta = make_delta(old, new)
    assert apply_delta(old, delta).plain() == new.plain()
    assert len(delta) < len(new.shipped()) / 200


def test_indices_that_were_renumbered_stay_small():
    indices = np.random.default_rng(0).integers(0, 5000, 100_000, np.int32)
    old, new = (Part("catalogue", {}, {"a": a}) for a in (indices, np.delete(indices + (indices > 99), [7, 50_000])))
    delta = make_delta(old, new)
    assert apply_delta(old, delta).plain() == new.plain()
    assert len(delta) < len(new.shipped()) / 50


def test_a_delta_on_the_wrong_base_is_refused():
    old = Part("catalogue", {}, {"a": np.arange(100), "b": np.arange(3)})
    delta = make_delta(old, replace(old, arrays=old.arrays | {"b": np.arange(4)}))
    for other in (np.arange(100) * 2, np.arange(99)):
        with pytest.raises(ReleaseError):
            apply_delta(replace(old, arrays=old.arrays | {"a": other}), delta)
