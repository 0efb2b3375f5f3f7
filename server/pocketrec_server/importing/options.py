"""What a user can say about a file that the file does not say itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class ReadOptions:
    #: An IANA name or an offset such as `+02:00`, for rows that name no zone.
    timezone: str | None = None
    encoding: str | None = None
    #: The names of the first columns, in order, or renamings of the form `HEADER=NAME`. The name `_` drops a column.
    columns: Sequence[str] = ()
    date_order: Literal["dmy", "mdy"] | None = None
    decimal: Literal["point", "comma"] | None = None
    sheet: str | None = None
    #: The places of rows that were refused, and that the user has agreed to leave out.
    rejected: Sequence[int] = ()


AS_IT_COMES = ReadOptions()
