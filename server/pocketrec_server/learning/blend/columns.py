"""Signals side by side in one matrix, so that a graph moves them with one operator."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pocketrec_server.learning.export.builder import Builder
from pocketrec_server.learning.export.value import Value


@dataclass(frozen=True)
class Columns:
    names: Sequence[str]
    #: [rows, names]
    values: Value

    @classmethod
    def of(cls, g: Builder, vectors: Mapping[str, Value], order: Sequence[str] | None = None) -> "Columns":
        names = list(order or vectors)
        return cls(names, g.concat([vectors[name] for name in names]).reshape(len(names), -1).transposed())

    @classmethod
    def joined(cls, g: Builder, blocks: Sequence["Columns"]) -> "Columns":
        return cls([name for block in blocks for name in block.names], g.concat([block.values for block in blocks], 1))

    def __getitem__(self, name: str) -> Value:
        return self.values.take(self.names.index(name), 1)

    def rows(self, rows: Value) -> "Columns":
        return Columns(self.names, self.values[rows])

    def weighted(self, weights: Mapping[str, float]) -> Value:
        return self.values.dot([weights.get(name, 0.0) for name in self.names])
