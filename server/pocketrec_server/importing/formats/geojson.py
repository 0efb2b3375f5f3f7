"""GeoJSON features as rows, with OpenStreetMap's keys put into ours."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from pocketrec_server.importing.errors import TableError
from pocketrec_server.importing.layouts import Layout

Record = dict[str, Any]

#: The keys that say what a place is. The first that a feature has gives its category.
_KINDS = ("amenity", "shop", "tourism", "leisure", "historic", "craft", "healthcare", "office", "natural")
_TELLTALE_KEYS = frozenset({"amenity", "shop", "tourism", "leisure", "@id", "osm_id"})
_OSM_ID = re.compile(r"(node|way|relation)/\d+")
#: Things that people use where they happen to be, and that nobody sets out for, even when they bear a name.
_FIXTURES = frozenset(
    """
    ashtray atm bbq bench bicycle_parking bicycle_rental bicycle_repair_station bleachers car_sharing charging_station
    clock compressed_air dog_toilet drinking_water firepit fitness_station give_box grit_bin hunting_stand information
    kick-scooter_rental letter_box life_boat life_ring loading_dock lounger luggage_locker motorcycle_parking
    outdoor_seating parcel_locker parking parking_entrance parking_space payment_terminal photo_booth picnic_table
    post_box recycling sanitary_dump_station shelter shower slipway smoking_area taxi telephone ticket_validator
    toilets tree tree_row trolley_bay vacuum_cleaner vending_machine waste_basket waste_disposal water_point
    watering_place
    """.split()  # noqa: SIM905
)
#: Keys whose values describe a place, as in `cuisine=pizza;italian`.
_DESCRIBING_KEYS = ("cuisine", "clothes", "sport", "artwork_type", "museum", "religion", "beauty")
#: Keys that become a tag when their value is a yes. So does every `diet:` key.
_FEATURES = {
    "wheelchair": "wheelchair",
    "outdoor_seating": "outdoor seating",
    "takeaway": "takeaway",
    "delivery": "delivery",
    "lunch": "lunch",
    "organic": "organic",
    "second_hand": "second hand",
    "internet_access": "wifi",
}
_YES = ("yes", "only", "designated", "wlan")


def feature_records(features: Sequence[Record], layout: Layout) -> tuple[dict[int, Record], dict[str, int]]:
    """The rows by the number of their feature, and how many features were left out for which reason."""
    try:
        properties = [dict(feature.get("properties") or {}) for feature in features]
    except (TypeError, ValueError) as error:
        raise TableError("the properties of a feature are not a JSON object") from error
    for keys in properties:
        if isinstance(keys.get("tags"), dict):  # Some converters nest OpenStreetMap's keys.
            keys.update(keys.pop("tags"))
    records, left_out = {}, Counter[str]()
    for number, (feature, record) in enumerate(zip(features, properties, strict=True), 1):
        if layout.kind == "items" and _is_from_osm(feature, record):
            if reason := _why_left_out(record):
                left_out[reason] += 1
                continue
            record = _place(feature, record)
        stated = {layout.meaning(key) for key, value in record.items() if value is not None}
        position = {} if "lat" in stated else _centre(feature.get("geometry"), number)
        if "item" not in stated:
            record["item"] = feature.get("id") or record.get("name") or record.get("title")
        records[number] = record | position
    return records, dict(left_out)


def _is_from_osm(feature: Record, keys: Record) -> bool:
    """A feature with our own `category` or `title` was prepared by the operator, and is taken as it is."""
    if "category" in keys or "title" in keys:
        return False
    return bool(_TELLTALE_KEYS & keys.keys() or _OSM_ID.fullmatch(str(feature.get("id"))))


def _why_left_out(keys: Record) -> str | None:
    kinds = list(_kinds(keys))
    if not kinds and _FIXTURES.intersection(value for key in _KINDS for value in _values(keys, key)):
        return "street furniture and other fixtures"
    if not (keys.get("name") or keys.get("brand")):
        return "no name"
    if not kinds or "vacant" in kinds or keys.get("access") in ("private", "no") or keys.get("disused") == "yes":
        return "not a place that is open to visitors"
    return None


def _place(feature: Record, keys: Record) -> Record:
    category, *other_kinds = _kinds(keys)
    tags = [*other_kinds, *(value for key in _DESCRIBING_KEYS for value in _values(keys, key))]
    tags += [key for key in ("shop", "historic") if _values(keys, key)]
    for key, value in keys.items():
        if value in _YES and (key in _FEATURES or key.startswith("diet:")):
            tags.append(_FEATURES.get(key) or key.removeprefix("diet:"))
    ids = (keys.get("item"), keys.get("@id"), feature.get("id"), keys.get("id"), keys.get("osm_id"))
    return {key: keys[key] for key in ("pick", "hidden", "timezone") if key in keys} | {
        "item": next(filter(None, ids), None),
        "description": keys.get("description"),
        "opening_hours": keys.get("opening_hours"),
        "title": keys.get("name") or keys["brand"],
        "category": category,
        "tags": [tag.replace("_", " ") for tag in tags if tag not in (category, "yes")],
    }


def _kinds(keys: Record) -> Iterator[str]:
    for key in _KINDS:
        yield from (key if value == "yes" else value for value in _values(keys, key) if value not in _FIXTURES)


def _values(keys: Record, key: str) -> list[str]:
    values = (value.strip().lower() for value in str(keys.get(key) or "").split(";"))
    return [value for value in values if value not in ("", "no")]


def _centre(geometry: Any, number: int) -> Record:
    """The middle of the box around a geometry."""
    try:
        points = list(_points(geometry))
    except (KeyError, RecursionError, TypeError, ValueError) as error:
        raise TableError(f"feature {number} has a geometry that is not valid GeoJSON") from error
    if not points:
        return {}
    lons, lats = zip(*points, strict=True)
    return {"lat": (min(lats) + max(lats)) / 2, "lon": (min(lons) + max(lons)) / 2}


def _points(shape: Any) -> Iterator[tuple[float, float]]:
    if isinstance(shape, dict):
        shape = shape["geometries"] if "geometries" in shape else shape["coordinates"]
    if not isinstance(shape, list | None):
        raise TypeError(shape)
    if shape and isinstance(shape[0], str):
        lon, lat, *_ = shape
        yield float(lon), float(lat)
    else:
        for inner in shape or ():
            yield from _points(inner)
