"""The kinds of value that several requests have, with their limits."""

from typing import Annotated

from pydantic import Field

from pocketrec_server.web.api.endpoints import Shape
from pocketrec_shared.sync.events import MAX_CONTEXT_NAMES, MAX_ITEM_CHARS, MAX_NAME_CHARS, MAX_VALUE_CHARS

MAX_ROWS = 10_000
MAX_PAGE = 1000
#: No database holds NUL in text.
_STORABLE = r"^[^\x00]*$"

Id = Annotated[str, Field(min_length=1, max_length=MAX_ITEM_CHARS, pattern=_STORABLE, coerce_numbers_to_str=True)]
Words = Annotated[str, Field(max_length=MAX_VALUE_CHARS, pattern=_STORABLE)]
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_CHARS, pattern=_STORABLE)]
Context = Annotated[dict[Name, Words], Field(max_length=MAX_CONTEXT_NAMES)]
Position = tuple[Annotated[float, Field(ge=-90, le=90)], Annotated[float, Field(ge=-180, le=180)]]
Time = Annotated[int | Words, Field(description="Unix seconds, or ISO 8601.")]
Count = Annotated[int, Field(ge=0, lt=2**31)]
Limit = Annotated[int, Field(ge=1, le=MAX_PAGE)]


class Page(Shape):
    limit: Limit = 100
    offset: Count = 0


class Done(Shape):
    done: bool = True


class Problem(Shape):
    error: str
