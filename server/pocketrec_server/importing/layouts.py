"""The columns of each kind of table, and the other names that they go by."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from pocketrec_server.importing.errors import TableError
from pocketrec_shared.context import normal

#: Marks a column as context although its name means something else, as in `context:rating`.
CONTEXT_PREFIX = "context:"
DROPPED = "_"


@dataclass(frozen=True)
class Layout:
    kind: str
    required: Sequence[str]
    #: Each column, with its other names from the likeliest down, joined by spaces.
    columns: Mapping[str, str]
    #: Whether any other column is context. Otherwise it is not used.
    has_context: bool = False
    #: Headers, in their plain form, that the user has given a meaning.
    renamed: tuple[tuple[str, str], ...] = ()

    def with_renamings(self, renamings: Sequence[str]) -> Layout:
        pairs = [renaming.rpartition("=") for renaming in renamings]
        if not all(header.strip() and name.strip() for header, _, name in pairs):
            raise TableError("--columns takes either names in order or pairs of HEADER=NAME, not both")
        return replace(self, renamed=tuple((plain(header), normal(name)) for header, _, name in pairs))

    def meaning(self, header: str) -> str | None:
        """The column that a header stands for, if it is one of this layout's or the user has named it."""
        return self._meanings.get(plain(header))

    def names(self, headers: Sequence[str]) -> list[str]:
        """A name for each header. Of two that mean the same, the likelier takes the meaning and the other stays."""
        keys = [plain(header) for header in headers]
        chosen = {name: key for key, name in reversed(self._meanings.items()) if key in keys}
        for name in self.required:
            key = chosen.get(name)
            if key and key not in (name, f"{name}id", "id", *dict(self.renamed)):
                rivals = [header for header in headers if self.meaning(header) == name and plain(header) not in key]
                if rivals:
                    own = headers[keys.index(key)]
                    raise TableError(
                        f"{own!r} and {rivals[0]!r} could both be the {name}: pass --columns HEADER={name}"
                    )
        meanings = {key: name for name, key in chosen.items()} | dict(self.renamed)
        return [meanings.get(key) or self._own_name(header) for key, header in zip(keys, headers, strict=True)]

    def score(self, headers: Sequence[str]) -> tuple[int, int]:
        """How much a row looks like this layout's header: higher is more."""
        found = {self.meaning(header) for header in headers} - {None}
        return len(found.intersection(self.required)), len(found)

    def _own_name(self, header: str) -> str:
        name = normal(header)
        return CONTEXT_PREFIX + name if name in self.columns else name

    @cached_property
    def _meanings(self) -> dict[str, str]:
        meanings = dict(self.renamed)
        for name, others in self.columns.items():
            for key in (plain(name), *others.split()):
                meanings.setdefault(key, name)
        return meanings


def plain(header: str) -> str:
    """`User ID`, `user_id` and `userId` are all `userid`."""
    return re.sub(r"[\W_]", "", header.lower())


_USER = "userid uid username customerid customer visitorid personid memberid iduser person"
_ITEM = (
    "itemid iid movieid productid artistid placeid venueid locationid poiid businessid bookid trackid songid appid "
    "sku isbn asin iditem product movie"
)
_POSITION = {"lat": "latitude", "lon": "longitude lng long"}
_ZONE = {"timezone": "tz"}

EVENTS = Layout(
    "events",
    ("user", "item"),
    {
        "user": _USER,
        "item": _ITEM,
        "action": "eventtype",
        "rating": "stars score",
        "count": "cnt playcount plays quantity weight",
        "time": "timestamp datetime ts unixtime utctime eventtime checkintime createdat date",
        **_ZONE,
        **_POSITION,
    },
    has_context=True,
)
ITEMS = Layout(
    "items",
    ("item",),
    {
        "item": f"itemid id {_ITEM}",
        "title": "name",
        "description": "",
        "category": "",
        "tags": "genres keywords",
        **_POSITION,
        "price": "",
        "opening_hours": "hours",
        **_ZONE,
        "app_class": "",
        "min_kbps": "",
        "min_memory_mb": "",
        "pick": "",
        "hidden": "",
    },
)
TRUST = Layout(
    "trust",
    ("user", "trusted"),
    {
        "user": f"{_USER} truster trustor source from",
        "trusted": "trustedid trustee friendid friend target to",
        "weight": "trust value",
    },
)
TAGS = Layout("tags", ("user", "item", "tag"), {"user": _USER, "item": _ITEM, "tag": "tagvalue tagid"})
# A file of events serves as queries too: what happened is then not used, and never taken for context.
QUERIES = replace(EVENTS, kind="queries", required=("user",))
RATING_QUERIES = replace(QUERIES, required=("user", "item"))
