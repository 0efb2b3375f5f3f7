"""The training job: a snapshot, a fit, everybody's profile, a release."""

from collections.abc import Callable
from dataclasses import asdict, replace

from pocketrec_server.importing.datasets import dataset_in
from pocketrec_server.jobs.publishing import publish
from pocketrec_server.learning.training import TrainSettings, train
from pocketrec_server.store import releases, snapshot
from pocketrec_server.store.database import Store
from pocketrec_shared.errors import TrainingError

#: Profiles are stored in many short transactions, between which devices' events get in.
_PROFILES_PER_COMMIT = 500
_FIT_START, _FIT_END, _PROFILES_END = 0.05, 0.8, 0.97


def train_and_publish(
    store: Store, settings: TrainSettings, clock: Callable[[], float], progress: Callable[[str, float], None]
) -> int | None:
    """Returns the release's number. Until its last commit, nothing that it stores is visible to anybody."""
    progress("reading the events", 0.0)
    with store.read() as connection:
        dataset = dataset_in(connection)
        user_ids = snapshot.users(connection)["id"].to_list()
        included = snapshot.included(connection)
    if not dataset.items:
        raise TrainingError("there is nothing to train on yet: add some with `pocketrec-server import events FILE`")
    trained = train(dataset, settings, lambda step, share: progress(step, _between(_FIT_START, _FIT_END, share)))

    model = trained.model.shipped()
    with store.write() as connection:
        model_id = releases.add_model(connection, model, asdict(settings), trained.report, int(clock()))
    profile = None
    for start in range(0, len(user_ids), _PROFILES_PER_COMMIT):
        progress("making profiles", _between(_FIT_END, _PROFILES_END, start / len(user_ids)))
        shipped = []
        for user, user_id in enumerate(user_ids[start : start + _PROFILES_PER_COMMIT], start):
            profile = trained.profile(user)
            meta = {**profile.meta, "user": dataset.users[user], "included": included.get(user_id, {})}
            shipped.append((user_id, replace(profile, meta=meta).shipped()))
        with store.write() as connection:
            releases.add_profiles(connection, model_id, shipped)
    progress("testing the release", _PROFILES_END)
    return publish(store, int(clock()), model_id, profile)


def _between(start: float, end: float, share: float) -> float:
    return start + (end - start) * share
