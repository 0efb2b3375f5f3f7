from dataclasses import asdict
from datetime import date

import numpy as np
import polars as pl
from numpy.testing import assert_array_equal, assert_equal

from pocketrec_server.demo.town import write_town
from pocketrec_server.importing.datasets import read_dataset, read_folder, read_split, stored_dataset
from pocketrec_server.learning.dataset import MISSING, NO_TIME
from pocketrec_shared.actions import Action
from tests.support.server_cli import Operator

PLACES = {"item": ["a", "b", "c"], "lat": [60.1, 60.2, 60.3], "lon": [24.9] * 3}


def latitudes(*events):
    """Each event is a user, an item, a time and a latitude, and may have an action."""
    names = ("user", "item", "time", "lat", "action")
    frame = pl.DataFrame([dict(zip(names, event, strict=False)) for event in events]).with_columns(lon=24.9)
    return read_dataset(frame, PLACES).events.lat


def test_a_check_in_takes_the_position_before_it():
    found = latitudes(("u", "c", 3, 60.3), ("v", "b", 2, 60.2), ("u", "a", 1, 60.1), ("u", "b", 2, 60.2))
    assert_array_equal(found, [60.2, np.nan, np.nan, 60.1])


def test_positions_that_already_are_the_previous_place_stay():
    assert_array_equal(latitudes(("u", "a", 1, 59.0), ("u", "b", 2, 60.1), ("u", "b", 3, 60.2)), [59.0, 60.1, 60.2])


def test_viewing_a_place_is_not_going_there():
    assert_array_equal(latitudes(("u", "c", 1, 59.0, "view"), ("u", "a", 2, 60.1)), [59.0, 59.0])


def test_gowallas_positions_stay(public_data):
    folder = public_data / "tasks" / "gowalla"
    assert_array_equal(read_folder(folder).events.lat, pl.read_csv(folder / "events.csv")["lat"].to_numpy())


def test_an_event_with_no_zone_of_its_own_has_its_items():
    events = {"user": "uu", "item": ["a", "nowhere"], "time": ["2024-01-01T10:00:00Z"] * 2}
    assert read_dataset(events, PLACES).events.utc_offset_s.tolist() == [7200, 0]


def test_missing_values_and_actions():
    events = {"user": ["u", "(anonymous)", "u"], "item": "abb", "action": ["Buy", None, "LIKE"], "rating": [None, 4, 5]}
    dataset = read_dataset(events | {"Weather": [" Rain", None, "dry"]})
    assert dataset.events.user.tolist() == [0, MISSING, 0]
    assert dataset.events.action.tolist() == [Action.CHOOSE, Action.RATE, Action.LIKE]
    assert dataset.events.time_s.tolist() == [NO_TIME] * 3
    assert dataset.events.count.tolist() == [1] * 3
    assert (dataset.context, dataset.events.context.tolist()) == ({"weather": ["dry", "rain"]}, [[1], [MISSING], [0]])


def test_a_split_has_one_numbering():
    dataset, size = read_split({"user": "uv", "item": "ab"}, {"user": "vw", "item": "ca", "mood": "xy"})
    assert (size, dataset.events.user.tolist(), dataset.events.item.tolist()) == (2, [0, 1, 1, 2], [0, 1, 2, 0])


def test_the_database_gives_what_the_files_give(tmp_path):
    write_town(tmp_path, date(2026, 4, 20))
    server = Operator(tmp_path / "server")
    for kind in ("items", "events", "trust", "tags"):
        server("import", kind, tmp_path / f"{kind}.csv")
    with server.store() as store:
        stored, direct = stored_dataset(store), read_folder(tmp_path)
    assert (stored.users, stored.items, stored.context) == (direct.users, direct.items, direct.context)
    assert_equal(asdict(stored.events), asdict(direct.events))
    for name in ("trust", "tags"):
        edges = [sorted(zip(*asdict(getattr(source, name)).values(), strict=True)) for source in (stored, direct)]
        assert edges[0] == edges[1] != []
