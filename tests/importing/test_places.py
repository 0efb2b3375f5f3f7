import io
import json

from pocketrec_server.importing.options import ReadOptions
from pocketrec_server.importing.rows import read_items


def read(*properties, geometry=None, ids="node/{}"):
    geometry = geometry or {"type": "Point", "coordinates": [24.9, 60.1]}
    features = [
        {"type": "Feature", "id": ids.format(number), "geometry": geometry, "properties": keys}
        for number, keys in enumerate(properties)
    ]
    content = json.dumps({"type": "FeatureCollection", "features": features})
    return read_items(io.BytesIO(content.encode()), ReadOptions())


def test_hours_that_cannot_be_read_are_kept_and_reported():
    rows = read(*({"title": "A", "opening_hours": rule} for rule in ("daily 9-17", "24/7", "daily 9-17")))
    [(heading, rules)] = [pair for pair in rows.columns.items() if "unknown" in pair[0]]
    assert (len(rows.frame), heading[-3:], rules) == (3, "(2)", ["'daily 9-17'"])


def test_openstreetmap_keys_become_ours():
    keys = {"name": "Aino", "amenity": "restaurant;bar", "cuisine": "pizza; Middle_Eastern", "diet:vegan": "yes"}
    (place,) = read(keys | {"diet:halal": "no", "opening_hours": "24/7", "price": "$$"}).frame.rows(named=True)
    assert {name: value for name, value in place.items() if value is not None} == {
        "item": "node/0",
        "title": "Aino",
        "category": "restaurant",
        "tags": "bar|pizza|middle eastern|vegan",
        "opening_hours": "24/7",
        "lat": 60.1,
        "lon": 24.9,
    }


def test_what_nobody_sets_out_for_is_left_out_and_counted():
    rows = read(
        {"amenity": "bench", "name": "In memory of Aino"},
        {"amenity": "waste_basket"},
        {"amenity": "cafe"},
        {"shop": "vacant", "name": "Gone"},
        {"highway": "bus_stop", "name": "Market"},
        {"shop": "kiosk", "amenity": "atm", "name": "Corner"},
    )
    assert rows.frame.select("title", "category").rows() == [("Corner", "kiosk")]
    assert sorted(rows.left_out.values()) == [1, 2, 2]


def test_the_operators_own_features_are_all_kept_and_an_area_has_a_middle():
    square = {"type": "Polygon", "coordinates": [[[24, 60], [26, 60], [26, 62], [24, 62], [24, 60]]]}
    rows = read({"category": "bench"}, {"Name": "Yard"}, geometry=square, ids="own-{}")
    assert rows.frame.select("item", "title", "lat", "lon").rows() == [
        ("own-0", None, 61, 25),
        ("own-1", "Yard", 61, 25),
    ]


def test_helsinki(public_data):
    rows = read_items(public_data / "places" / "helsinki.geojson", ReadOptions())
    assert len(rows.frame) + sum(rows.left_out.values()) == 1626
    assert len(rows.frame) > 1000
    assert rows.frame.select("title", "category", "lat").null_count().row(0) == (0, 0, 0)
    assert not {"bench", "vending_machine", "waste_basket", "parking"} & set(rows.frame["category"])
