"""Publishing a model or a catalogue: only after its own files have loaded and run, and in one commit."""

from collections.abc import Callable

from pocketrec_server.importing.datasets import dataset_in
from pocketrec_server.jobs.staleness import catalogue_stamp
from pocketrec_server.learning.export.catalogue import build_catalogue
from pocketrec_server.store import facts, releases
from pocketrec_server.store.database import Connection, Store, take_turn
from pocketrec_shared.ranking.ranker import Ranker
from pocketrec_shared.release.part import Part


def publish_catalogue(store: Store, now_s: int) -> bool:
    """Gives every release a catalogue of the items as they are now. Says whether anything changed."""
    with store.read() as connection:
        model = releases.shipped_model(connection, releases.require_release(connection).model_id)
    return publish(
        store, now_s, Part.from_shipped(model), None, lambda to, shipped: releases.add_catalogue(to, shipped, now_s)
    )


def publish[T](store: Store, now_s: int, model: Part, profile: Part | None, add: Callable[[Connection, bytes], T]) -> T:
    """Tests the model with a fresh catalogue, and calls `add` to store that, in a transaction in which it is fresh."""
    while True:
        with store.read() as connection:
            stamp = catalogue_stamp(connection, now_s)
            dataset = dataset_in(connection, with_events=False)
        catalogue = build_catalogue(dataset, now_s).shipped()
        Ranker(model, Part.from_shipped(catalogue)).self_test(profile)
        with store.write() as connection:
            take_turn(connection)
            if catalogue_stamp(connection, now_s) == stamp:  # Or an item that was hidden meanwhile would come back.
                facts.set_fact(connection, facts.CATALOGUE_STAMP, stamp)
                return add(connection, catalogue)
