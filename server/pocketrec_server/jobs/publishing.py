"""Making a release current: only after its own files have loaded and run, and in one commit."""

from pocketrec_server.importing.datasets import dataset_in
from pocketrec_server.jobs.staleness import catalogue_stamp
from pocketrec_server.learning.export.catalogue import build_catalogue
from pocketrec_server.store import facts, releases
from pocketrec_server.store.database import Store, take_turn
from pocketrec_shared.ranking.ranker import Ranker
from pocketrec_shared.release.part import Part, digest


def publish(store: Store, now_s: int, model_id: int | None = None, profile: Part | None = None) -> int | None:
    """Releases a stored model, or else the current one, with a catalogue of the items as they are now.

    `profile` is one of the model's, to test it with. Returns the release's number, or None if nothing would change.
    """
    while True:
        with store.read() as connection:
            before = releases.current_release(connection)
            wanted_id = model_id or releases.require_release(connection).model_id
            model = Part.from_shipped(releases.shipped_model(connection, wanted_id))
            stamp = catalogue_stamp(connection, now_s)
            dataset = dataset_in(connection, with_events=False)
        catalogue = build_catalogue(dataset, now_s).shipped()
        Ranker(model, Part.from_shipped(catalogue)).self_test(profile)
        with store.write() as connection:
            take_turn(connection)
            # Or an item that was hidden in the meantime would come back, or a newer model would be replaced.
            if (catalogue_stamp(connection, now_s), releases.current_release(connection)) != (stamp, before):
                continue
            facts.set_fact(connection, facts.CATALOGUE_STAMP, stamp)
            if before and (before.model_id, before.catalogue.digest) == (wanted_id, digest(catalogue)):
                return None
            return releases.add_release(connection, wanted_id, catalogue, now_s)
