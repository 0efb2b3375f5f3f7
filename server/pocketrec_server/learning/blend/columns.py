"""Signals side by side in one matrix, so that a graph moves them with one operator."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pocketrec_server.learning.export.builder import Builder
from pocketrec_server.learning.export.value import Value


@dataclass(frozen=True)
class Columns:
    names: Sequence[str]
    #: [names, rows]: each column lies in one piece, which is what onnxruntime joins and scales quickly.
    values: Value

    @classmethod
    def of(cls, g: Builder, vectors: Mapping[str, Value], order: Sequence[str] | None = None) -> Columns:
        names = list(order or vectors)
        return cls(names, g.concat([vectors[name] for name in names]).reshape(len(names), -1))

    @classmethod
    def each(cls, rows: Mapping[str, Value]) -> list[Columns]:
        """From values of [1, rows], which need no operator until they are joined."""
        return [cls([name], row) for name, row in rows.items()]

    @classmethod
    def joined(cls, g: Builder, blocks: Sequence[Columns]) -> Columns:
        return cls([name for block in blocks for name in block.names], g.concat([block.values for block in blocks]))

    @property
    def table(self) -> Value:
        """[rows, names], from which whole rows are quick to take."""
        return self.values.transposed()

    def ordered(self, names: Sequence[str]) -> Columns:
        return Columns(names, self.values[[self.names.index(name) for name in names]])
