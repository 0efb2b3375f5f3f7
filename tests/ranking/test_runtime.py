"""What a graph keeps from one run to the next never shows in its answers."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pocketrec_server.learning.export.builder import Builder
from pocketrec_shared.runtime import Graph


@given(st.lists(st.tuples(st.lists(st.integers(-2, 2), max_size=3), st.sampled_from([None, "a", "b"])), max_size=12))
def test_outputs_are_right_whatever_their_shapes_were_and_stay_so(runs):
    g = Builder({"numbers": np.zeros(1, np.int64)})
    graph = Graph(g.finish({"doubled": g["numbers"] * 2, "positive": g["numbers"][g["numbers"] > 0].new_axis()}))
    found = []
    for numbers, layout in runs:
        arrays = {"numbers": np.array(numbers, np.int64)}
        found.append(graph(arrays) if layout is None else graph.lists(arrays, layout))
    for (numbers, _), outputs in zip(runs, found, strict=True):
        assert list(outputs["doubled"]) == [2 * number for number in numbers]
        assert [only for (only,) in outputs["positive"]] == [number for number in numbers if number > 0]
