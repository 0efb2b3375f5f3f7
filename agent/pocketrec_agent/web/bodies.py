"""Reading a request's JSON object, and refusing one of the wrong shape in words."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from flask import request

from pocketrec_shared.errors import QueryError

MAX_TEXT_CHARS = 2000


@dataclass(frozen=True)
class Shape:
    words: str
    fits: Callable[[Any], bool]


def list_of(each: Shape) -> Shape:
    return Shape(f"a list, each {each.words}", lambda value: type(value) is list and all(map(each.fits, value)))


def object_of(each: Shape) -> Shape:
    return Shape(
        f"an object, each value {each.words}",
        lambda value: type(value) is dict and all(map(TEXT.fits, value)) and all(map(each.fits, value.values())),
    )


def one_of(*names: str) -> Shape:
    return Shape(f"one of {', '.join(names)}", lambda value: value in names)


def whole(lowest: int, highest: int) -> Shape:
    words = f"a whole number from {lowest:,} to {highest:,}"
    return Shape(words, lambda value: type(value) is int and lowest <= value <= highest)


def either(one: Shape, other: Shape) -> Shape:
    return Shape(f"{one.words}, or {other.words}", lambda value: one.fits(value) or other.fits(value))


TEXT = Shape(
    f"text of up to {MAX_TEXT_CHARS:,} characters", lambda value: type(value) is str and len(value) <= MAX_TEXT_CHARS
)
NUMBER = Shape("a number", lambda value: type(value) in (int, float) and abs(value) < 1e30)
FLAG = Shape("true or false", lambda value: type(value) is bool)
NULL = Shape("null", lambda value: value is None)
POSITION = Shape("[latitude, longitude]", lambda value: list_of(NUMBER).fits(value) and len(value) == 2)


def read_body(shapes: Mapping[str, Shape], required: Sequence[str] = ()) -> dict[str, Any]:
    """No body is an empty object, and null is the same as leaving a field out."""
    try:
        body = json.loads(request.get_data() or "{}")
        json.dumps(body, ensure_ascii=False).encode()  # JSON can spell half a character, which no file can hold.
    except (RecursionError, ValueError) as error:
        raise QueryError(f"the request is not JSON: {error}") from error
    if not isinstance(body, dict):
        raise QueryError("the request must be a JSON object")
    if unknown := body.keys() - shapes.keys():
        raise QueryError(f"there is no field {min(unknown)!r}: choose from {', '.join(shapes)}")
    given = {name: value for name, value in body.items() if value is not None}
    for name in (*required, *given):
        if not shapes[name].fits(given.get(name)):
            raise QueryError(f"{name} must be {shapes[name].words}")
    return given
