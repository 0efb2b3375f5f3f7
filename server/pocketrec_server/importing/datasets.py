"""A `Dataset` from files or data frames, with no database, or from everything that a database holds."""

from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from pocketrec_server.importing import layouts, rows
from pocketrec_server.importing.assembly import assemble
from pocketrec_server.importing.codes import positions
from pocketrec_server.importing.options import AS_IT_COMES, ReadOptions
from pocketrec_server.importing.tables import Source
from pocketrec_server.learning.dataset import Dataset

if TYPE_CHECKING:
    from pocketrec_server.store.database import Connection, Store


def read_dataset(
    events: Source,
    items: Source = None,
    trust: Source = None,
    tags: Source = None,
    *,
    options: ReadOptions = AS_IT_COMES,
) -> Dataset:
    """Each source is a path, a polars or pandas frame, or a dict of columns. `options.columns` is for the events."""
    return read_split(events, None, items, trust, tags, options=options)[0]


def read_folder(folder: Path, options: ReadOptions = AS_IT_COMES) -> Dataset:
    return read_dataset(**({"events": None} | rows.files_in(folder)), options=options)


def read_split(
    train: Source,
    test: Source,
    items: Source = None,
    trust: Source = None,
    tags: Source = None,
    *,
    options: ReadOptions = AS_IT_COMES,
) -> tuple[Dataset, int]:
    """One dataset whose events are those of `train` and then those of `test`, and how many the first are."""

    def read(layout: layouts.Layout, source: Source) -> pl.DataFrame:
        if source is None:
            return rows.READERS[layout.kind]({name: [] for name in layout.required}, AS_IT_COMES).frame
        own = options if layout is layouts.EVENTS else ReadOptions(encoding=options.encoding)
        return rows.READERS[layout.kind](source, own).frame

    first = read(layouts.EVENTS, train)
    events = pl.concat([first, read(layouts.EVENTS, test)])
    described = read(layouts.ITEMS, items).unique("item", maintain_order=True)
    edges = read(layouts.TRUST, trust).unique(maintain_order=True)
    tagged = read(layouts.TAGS, tags).unique(maintain_order=True)

    def names(*columns: pl.Series) -> pl.Series:
        return pl.concat(columns).drop_nulls().unique(maintain_order=True).alias("name")

    users = names(events["user"], edges["user"], edges["trusted"], tagged["user"])
    catalogue = names(described["item"], events["item"], tagged["item"])

    def numbered(frame: pl.DataFrame) -> pl.DataFrame:
        among = {"user": users, "trusted": users, "item": catalogue}
        return frame.with_columns(positions(frame[key], among[key]).alias(f"{key}_id") for key in among if key in frame)

    dataset = assemble(
        users.to_frame().with_row_index("id"),
        catalogue.to_frame().join(described, left_on="name", right_on="item", how="left", maintain_order="left"),
        numbered(events),
        numbered(edges).with_columns(shared=True),
        numbered(tagged),
    )
    return dataset, len(first)


def stored_dataset(store: Store) -> Dataset:
    with store.read() as connection:
        return dataset_in(connection)


def dataset_in(connection: Connection, *, with_events: bool = True) -> Dataset:
    """Its users are in the order of `snapshot.users`."""
    return dataset_and_event_ids(connection, with_events=with_events)[0]


def dataset_and_event_ids(connection: Connection, *, with_events: bool = True) -> tuple[Dataset, pl.Series]:
    """Of a device that floods, not every event is there."""
    from pocketrec_server.importing.floods import without_floods  # Reading files alone needs no SQL library.
    from pocketrec_server.store import snapshot

    events = without_floods(snapshot.events(connection, limit=None if with_events else 0))
    dataset = assemble(
        snapshot.users(connection),
        snapshot.items(connection),
        events,
        snapshot.trust(connection),
        snapshot.tags(connection),
        snapshot.closures(connection).rows(),
    )
    return dataset, events["id"]
