"""The events that a device sends. Both ends check them with `parse_event`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, cast

from pocketrec_shared.actions import Action
from pocketrec_shared.context import normal
from pocketrec_shared.ranking.query import MAX_TIME_S, Feedback, Moment
from pocketrec_shared.sync.errors import ProtocolError

MAX_ITEM_CHARS = 1024
MAX_NAME_CHARS = 64
MAX_VALUE_CHARS = 256
MAX_CONTEXT_NAMES = 32
MAX_DATA_BYTES = 32 * 1024
MAX_DATA_DEPTH = 6
MAX_SHOWN_ITEMS = 200
MAX_TIMES_SHOWN = 10**6
MAX_RATING = 1e6
MAX_SEQ = 2**53
#: The server quarantines an event that lies further in its future.
MAX_AHEAD_S = 86_400
_DAY_S = 86_400
_ACTIONS = {action.name.lower(): action for action in Action}

Json = dict[str, Any]
#: Names and values, each name once. Unlike a dict it can be a key, so work is done once for each different context.
Context = tuple[tuple[str, str], ...]


@dataclass(slots=True)
class Event:
    seq: int
    time_s: int


@dataclass(slots=True)
class FeedbackEvent(Event):
    utc_offset_s: int
    item: str
    action: Action
    rating: float | None
    lat: float | None
    lon: float | None
    context: Context


@dataclass(slots=True)
class UndoEvent(Event):
    #: The sequence number of the feedback that is taken back, in the same outbox.
    of: int


@dataclass(slots=True)
class SampleEvent(Event):
    utc_offset_s: int
    sensor: str
    #: A JSON object, as text.
    data: str


@dataclass(slots=True)
class SharingEvent(Event):
    on: bool


@dataclass(slots=True)
class ShownEvent(Event):
    """How often each item was in a list on the screen. It is a count for the operator, and never a preference."""

    items: dict[str, int]


def feedback_body(feedback: Feedback, moment: Moment) -> Json:
    """An event as it travels, but for the `seq` and `time` that the outbox adds. `moment` is what may leave."""
    lat, lon = moment.at or (None, None)
    body = {"kind": "feedback", "offset": moment.utc_offset_s, "item": feedback.item}
    optional = {"rating": feedback.rating, "lat": lat, "lon": lon, "context": dict(moment.context) or None}
    return body | {"action": feedback.action.name.lower()} | {k: v for k, v in optional.items() if v is not None}


def sample_body(sensor: str, data: Mapping[str, Any], utc_offset_s: int) -> Json:
    return {"kind": "sample", "offset": utc_offset_s, "sensor": sensor, "data": data}


def undo_body(seq: int) -> Json:
    return {"kind": "undo", "of": seq}


def sharing_body(on: bool) -> Json:
    return {"kind": "sharing", "on": on}


def shown_body(items: Mapping[str, int]) -> Json:
    return {"kind": "shown", "items": items}


def parse_event(raw: Json) -> Event:
    """Fields that this version does not know are ignored."""
    seq, time_s = whole(raw, "seq", 1, MAX_SEQ), whole(raw, "time", 0, MAX_TIME_S - 1)
    match raw.get("kind"):
        case "sample":
            sensor = text(raw.get("sensor"), "sensor", MAX_NAME_CHARS)
            return SampleEvent(seq, time_s, whole(raw, "offset", -_DAY_S, _DAY_S), sensor, _data_text(raw.get("data")))
        case "feedback":
            return _parse_feedback(raw, seq, time_s)
        case "undo":
            return UndoEvent(seq, time_s, whole(raw, "of", 1, seq - 1))
        case "sharing" if isinstance(raw.get("on"), bool):
            return SharingEvent(seq, time_s, raw["on"])
        case "shown" if isinstance(items := raw.get("items"), dict) and 0 < len(items) <= MAX_SHOWN_ITEMS:
            counts = {text(item, "an item", MAX_ITEM_CHARS): whole(items, item, 1, MAX_TIMES_SHOWN) for item in items}
            return ShownEvent(seq, time_s, counts)
    raise ProtocolError(
        f"an event is feedback, an undo, a sample, sharing with `on`, or shown with up to {MAX_SHOWN_ITEMS} `items`"
    )


def _parse_feedback(raw: Json, seq: int, time_s: int) -> FeedbackEvent:
    name = raw.get("action")
    if not isinstance(name, str) or (action := _ACTIONS.get(name)) is None:
        raise ProtocolError(f"the action must be one of {', '.join(_ACTIONS)}")
    rating, lat, lon = _number(raw, "rating", MAX_RATING), _number(raw, "lat", 90), _number(raw, "lon", 180)
    if rating is None and name == "rate":
        raise ProtocolError("the action rate needs a rating")
    if (lat is None) != (lon is None):
        raise ProtocolError("a position needs both lat and lon")
    stated = raw.get("context", {})
    if not isinstance(stated, dict) or len(stated) > MAX_CONTEXT_NAMES:
        raise ProtocolError(f"a context is up to {MAX_CONTEXT_NAMES} names with their values")
    try:
        context = _context(*stated.items())
    except TypeError as error:  # The cache takes no list or object.
        raise ProtocolError("a context value must be text") from error
    item = text(raw.get("item"), "the item", MAX_ITEM_CHARS).strip()
    return FeedbackEvent(seq, time_s, whole(raw, "offset", -_DAY_S, _DAY_S), item, action, rating, lat, lon, context)


@lru_cache(maxsize=256)
def _context(*stated: tuple[object, object]) -> Context:
    """Events that follow each other mostly have the same context."""
    values = {
        normal(text(name, "a context name", MAX_NAME_CHARS)): normal(text(value, "a context value", MAX_VALUE_CHARS))
        for name, value in stated
    }
    return tuple(values.items())


def whole(raw: Json, name: str, lowest: int, highest: int) -> int:
    value = raw.get(name)
    if type(value) is not int or not lowest <= value <= highest:
        raise ProtocolError(f"{name} must be a whole number from {lowest} to {highest}")
    return value


def _number(raw: Json, name: str, limit: float) -> float | None:
    value = raw.get(name)
    if value is None:
        return None
    if type(value) not in (int, float) or not abs(value) <= limit:
        raise ProtocolError(f"{name} must be a number from {-limit:.0f} to {limit:.0f}")
    return float(value)


def text(value: object, name: str, max_chars: int) -> str:
    """Text that every database can hold: no NUL and no lone surrogate."""
    if not isinstance(value, str) or not value.strip() or len(value) > max_chars:
        raise ProtocolError(f"{name} must be text of 1 to {max_chars} characters")
    if not value.isprintable() and any(char == "\0" or "\ud800" <= char <= "\udfff" for char in value):
        raise ProtocolError(f"{name} is not valid text")
    return value


def data(value: object) -> Json:
    """A free-form JSON object, such as a sensor's reading."""
    _data_text(value)
    return cast(Json, value)


def _data_text(value: object) -> str:
    try:
        encoded = to_json(value)
    except (RecursionError, TypeError, ValueError) as error:
        raise ProtocolError(f"data must be JSON with finite numbers ({error})") from error
    few_brackets = encoded.count("{") + encoded.count("[") <= MAX_DATA_DEPTH
    if not isinstance(value, dict) or not (few_brackets or _is_shallow(value, MAX_DATA_DEPTH)):
        raise ProtocolError(f"data must be an object at most {MAX_DATA_DEPTH} levels deep")
    if len(encoded) > MAX_DATA_BYTES:
        raise ProtocolError(f"data must be at most {MAX_DATA_BYTES} bytes")
    if "\\u" in encoded:
        unescaped = json.dumps(value, ensure_ascii=False).replace("\\\\", "").replace("\\u0000", "\0")
        text(unescaped, "a name or value in the data", MAX_DATA_BYTES * 2)
    _number(value, "lat", 90)
    _number(value, "lon", 180)
    return encoded


def _is_shallow(value: Json | list[Any], levels: int) -> bool:
    children = value.values() if isinstance(value, dict) else value
    return levels > 0 and all(_is_shallow(child, levels - 1) for child in children if isinstance(child, dict | list))


to_json = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode
