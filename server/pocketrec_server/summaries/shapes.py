"""What the summaries are. Reading one needs none of the libraries that made it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

#: The label of code 0 in every dimension of the cube.
UNKNOWN = "(none)"


@dataclass(frozen=True)
class Cube:
    """Events counted by context: a row for each combination that occurs."""

    labels: Mapping[str, list[str]]
    #: For each dimension, each row's index into its labels.
    codes: Mapping[str, NDArray[Any]]
    counts: NDArray[np.float64]
    #: South, west, north and east of each label of `location`.
    cells: Mapping[str, tuple[float, float, float, float]]

    def sliced(self, values: Mapping[str, str], wanted: set[str]) -> Cube:
        """Only the rows that have these values, with at least the `wanted` dimensions."""
        if not values:
            return self
        kept = np.ones(len(self.counts), bool)
        for name, value in values.items():
            labels = self.labels.get(name, [])
            kept &= self.codes[name] == labels.index(value) if value in labels else False
        rows = np.flatnonzero(kept)
        codes = {name: self.codes[name][rows] for name in wanted & self.codes.keys()}
        return Cube(self.labels, codes, self.counts[rows], self.cells)

    def totals(self, *names: str) -> NDArray[np.int64]:
        """An axis for each of these dimensions, summed over the others."""
        shape = [len(self.labels[name]) for name in names]
        flat = self.codes[names[0]].astype(np.intp)
        for name, size in zip(names[1:], shape[1:], strict=True):
            flat *= size
            flat += self.codes[name]
        return np.bincount(flat, self.counts, int(np.prod(shape))).astype(np.int64).reshape(shape)


@dataclass(frozen=True)
class Standing:
    """The figures of `SocialTrust`, by the numbers that people have in the database."""

    user: NDArray[np.int64]
    node_trust: NDArray[Any]
    node_influence: NDArray[Any]
    #: Ascending, as `truster << 32 | trusted`.
    edge: NDArray[np.int64]
    edge_trust: NDArray[Any]
    edge_influence: NDArray[Any]

    def of_node(self, user_id: int) -> tuple[float, float] | None:
        return _look_up(self.user, user_id, self.node_trust, self.node_influence)

    def of_edge(self, user_id: int, trusted_id: int) -> tuple[float, float] | None:
        return _look_up(self.edge, user_id << 32 | trusted_id, self.edge_trust, self.edge_influence)

    def most_influential(self, count: int) -> list[int]:
        best = np.argsort(-self.node_influence, kind="stable")[:count]
        return [int(user) for user in self.user[best[self.node_influence[best] > 0]]]


@dataclass(frozen=True)
class Patterns:
    """Items are given by their titles."""

    baskets: int
    min_support: int
    #: With their support.
    frequent: list[tuple[list[str], float]]
    #: With their support, confidence and lift.
    rules: list[tuple[list[str], list[str], float, float, float]]
    #: With their utility.
    valuable: list[tuple[list[str], float]]


@dataclass(frozen=True)
class Usage:
    """One QoS class. The measures are medians, over the reports in which it was active."""

    devices: int
    #: The share of reports in which an app of the class was active.
    active: float
    kbps: float | None
    delay_ms: float | None
    jitter_ms: float | None
    #: The names most often reported, from devices that share names.
    apps: list[str]


@dataclass(frozen=True)
class Sensors:
    #: By device: the position in its last reading of the location.
    positions: Mapping[str, tuple[float, float]]
    usage: Mapping[str, Usage]
    usage_reports: int


def _look_up(
    keys: NDArray[np.int64], key: int, first: NDArray[Any], second: NDArray[Any]
) -> tuple[float, float] | None:
    at = np.searchsorted(keys, key)
    return (float(first[at]), float(second[at])) if at < len(keys) and keys[at] == key else None
