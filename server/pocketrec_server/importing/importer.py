"""An import: all of a file goes into the database, or none of it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from pocketrec_server.importing import rows, withdrawn
from pocketrec_server.importing.options import ReadOptions
from pocketrec_server.importing.tables import Source
from pocketrec_server.store import imports
from pocketrec_server.store.database import Connection, Store


@dataclass(frozen=True)
class ImportReport:
    rows: rows.Rows
    added: int
    updated: int

    def lines(self) -> list[str]:
        kept, left_out = len(self.rows.frame), self.rows.left_out
        counts = [f"{kept + sum(left_out.values())} read", f"{self.added} added"]
        counts += [f"{self.updated} updated"] if self.updated else []
        counts += [f"{kept - self.added - self.updated} already there"]
        counts += [f"{sum(left_out.values())} left out"] if left_out else []
        lines = [", ".join(counts), *(f"  left out, {reason}: {count}" for reason, count in left_out.items())]
        return lines + [f"  {heading}: {', '.join(names)}" for heading, names in self.rows.columns.items() if names]


def import_table(
    store: Store, kind: str, source: Source, options: ReadOptions, now_s: int, *, dry_run: bool = False
) -> ImportReport:
    """The whole source is checked before the database is touched, so that devices wait no longer than they must."""
    checked = rows.READERS[kind](source, options)
    with store.write() as connection:
        report = add_rows(connection, kind, checked, now_s)
        if dry_run:
            connection.rollback()
    return report


def add_rows(connection: Connection, kind: str, checked: rows.Rows, now_s: int) -> ImportReport:
    adders: dict[str, Callable[..., tuple[int, int]]] = {
        "events": partial(imports.add_events, now_s=now_s),
        "items": imports.add_items,
        "trust": imports.add_trust,
        "tags": imports.add_tags,
    }
    allowed = withdrawn.without_withdrawn(connection, checked.frame)
    if refused := len(checked.frame) - len(allowed):
        checked = replace(checked, frame=allowed, left_out=checked.left_out | {withdrawn.REASON: refused})
    return ImportReport(checked, *adders[kind](connection, checked.frame))
