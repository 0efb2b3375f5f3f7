"""What the columns of each kind of table mean. Each function checks a whole source, or raises `TableError`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from pocketrec_server.importing import layouts, values
from pocketrec_server.importing.errors import TableError
from pocketrec_server.importing.layouts import CONTEXT_PREFIX, Layout
from pocketrec_server.importing.options import ReadOptions
from pocketrec_server.importing.tables import Source, Table, read_table
from pocketrec_server.importing.times import moments
from pocketrec_server.timezones import iana_name
from pocketrec_shared.context import APP_CLASSES

#: The user of an event that has none, such as a tap on a kiosk.
ANONYMOUS = "(anonymous)"
MAX_CONTEXT_COLUMNS = 200


@dataclass(frozen=True)
class Rows:
    frame: pl.DataFrame
    #: Reasons for which rows of the source are not in the frame, with their counts.
    left_out: dict[str, int]
    #: What was made of the source's columns, under headings such as "context".
    columns: dict[str, list[str]]

    @classmethod
    def of(cls, table: Table, frame: pl.DataFrame, left_out: dict[str, int] | None = None) -> Rows:
        others = [name.removeprefix(CONTEXT_PREFIX) for name in table.other_columns]
        columns = {"read": table.other_names, "context" if table.layout.has_context else "not used": others}
        return cls(frame, table.cells.left_out | (left_out or {}), columns)


def read_events(source: Source, options: ReadOptions) -> Rows:
    """`user`, `item`, and the other columns of the table `events`."""
    table = _with_whole_times(read_table(source, layouts.EVENTS, options))
    who = {"user": values.text(table, "user").replace(ANONYMOUS, None), "item": values.text(table, "item")}
    action = values.label(table, "action")
    numbers = values.numbers(table, "rating", "count", "lat", "lon")
    table.refuse(action == "undo", "action", "cannot be imported: leave it out, with the event that it takes back")
    table.refuse((action == "rate") & numbers["rating"].is_null(), "action", "needs a rating")
    when = moments(table, numbers["lat"], numbers["lon"])
    frame = pl.DataFrame({**who, "action": action, **numbers, **when, "context": _context(table)})
    return Rows.of(table, frame)


def read_queries(source: Source, layout: Layout, options: ReadOptions, zone: Callable[[], str | None]) -> Rows:
    """`user`, `item`, `lat`, `lon`, `time_s`, `utc_offset_s` and `context`. `zone` is for rows that give no other."""
    table = _with_whole_times(read_table(source, layout, options))
    who = {name: values.text(table, name) for name in ("user", "item")}
    position = values.numbers(table, "lat", "lon")
    when = moments(table, position["lat"], position["lon"], zone)
    return Rows.of(table, pl.DataFrame({**who, **position, **when, "context": _context(table)}))


def read_items(source: Source, options: ReadOptions) -> Rows:
    """`item`, and those other columns of the table `items` that the source has."""
    table = read_table(source, layouts.ITEMS, options)
    _refuse_totals(table)
    columns = {"item": values.text(table, "item"), "category": values.label(table, "category")}
    for name in ("title", "description", "opening_hours"):
        columns[name] = values.text(table, name, values.MAX_TEXT_CHARACTERS)
    tags = values.label(table, "tags", values.MAX_TEXT_CHARACTERS).str.split("|")
    tags = tags.list.eval(pl.element().str.strip_chars().replace("", None)).list.drop_nulls()
    columns["tags"] = tags.list.unique(maintain_order=True).list.join("|").replace("", None)
    columns |= values.numbers(table, "lat", "lon", "price", "min_kbps", "min_memory_mb")
    columns |= {name: values.flag(table, name) for name in ("pick", "hidden")}

    columns["app_class"] = values.label(table, "app_class").str.replace_all("[ _]", "-")
    table.refuse(~columns["app_class"].is_in(APP_CLASSES), "app_class", f"is none of {', '.join(APP_CLASSES)}")
    zones = {name: iana_name(name) for name in table["timezone"].drop_nulls().unique()}
    columns["timezone"] = table["timezone"].replace_strict(zones, default=None, return_dtype=pl.String)
    unknown = table["timezone"].is_not_null() & columns["timezone"].is_null()
    table.refuse(unknown, "timezone", "is not the name of a time zone, such as Europe/Helsinki")
    given = set(table.frame.columns)
    if given & {"lat", "lon"}:  # Emptying one alone would leave half a position.
        given |= {"lat", "lon"}
    if options.timezone:
        if (zone := iana_name(options.timezone)) is None:
            raise TableError(f"--timezone {options.timezone} is not the name of a time zone, such as Europe/Helsinki")
        columns["timezone"] = columns["timezone"].fill_null(zone)
        given.add("timezone")

    frame = pl.DataFrame({name: column for name, column in columns.items() if name in given})
    _refuse_contradictions(table, frame, ["item"])
    rows = Rows.of(table, frame)
    return replace(rows, columns=rows.columns | _unreadable_hours(columns["opening_hours"]))


def read_trust(source: Source, options: ReadOptions) -> Rows:
    """`user`, `trusted` and `weight`."""
    table = read_table(source, layouts.TRUST, options)
    who = {name: values.text(table, name) for name in ("user", "trusted")}
    frame = pl.DataFrame({**who, "weight": values.numbers(table, "weight")["weight"].fill_null(1.0)})
    _refuse_contradictions(table, frame, ["user", "trusted"])
    edges = frame.filter(pl.col("user") != pl.col("trusted"))
    left_out = {"trust in oneself": len(frame) - len(edges)} if len(edges) < len(frame) else {}
    return Rows.of(table, edges, left_out)


def read_tags(source: Source, options: ReadOptions) -> Rows:
    """`user`, `item` and `tag`."""
    table = read_table(source, layouts.TAGS, options)
    frame = pl.DataFrame([values.text(table, "user"), values.text(table, "item"), values.label(table, "tag")])
    return Rows.of(table, frame)


#: In the order in which a folder is imported.
READERS = {"items": read_items, "events": read_events, "trust": read_trust, "tags": read_tags}


def files_in(folder: Path) -> dict[str, Path]:
    """The files named after a kind of table, such as `events.csv` and `items.geojson`."""
    files: dict[str, Path] = {}
    for kind in READERS:
        found = sorted(path for path in folder.iterdir() if path.name.lower().startswith(f"{kind}."))
        if len(found) > 1:
            raise TableError(f"{folder} has both {found[0].name} and {found[1].name}: keep one")
        files |= {kind: found[0]} if found else {}
    if not files.keys() & {"events", "items"}:
        raise TableError(f"{folder} has no file of events or items, such as events.csv")
    return files


def _unreadable_hours(rules: pl.Series) -> dict[str, list[str]]:
    """They refuse no file, since public maps always have a few. But such a place is offered while it is closed."""
    import opening_hours

    bad = [rule for rule in rules.drop_nulls().unique(maintain_order=True) if not opening_hours.validate(rule)]
    heading = f"opening hours that count as unknown, not being like Mo-Fr 08:00-18:00 ({rules.is_in(bad).sum()})"
    return {heading: [repr(rule[:60]) for rule in bad[:3]]} if bad else {}


def _with_whole_times(table: Table) -> Table:
    """Joins a `date` column to a `time` column that holds only the time of day."""
    if "date" not in table.frame:
        return table
    # A workbook puts the day before its first in front of a time, and a midnight after a date.
    clock = table["time"].str.replace(r"^(1899-12-3[01]|1904-01-01) ", "")
    if not clock.str.contains(r"^\d\d?[:.]\d\d([:.]\d\d([.,]\d+)?)?\D*$").all():
        return table
    whole = pl.concat_str(pl.col("date").str.strip_suffix(" 00:00:00"), clock, separator=" ", ignore_nulls=True)
    return replace(table, frame=table.frame.with_columns(time=whole.replace("", None)).drop("date"))


def _context(table: Table) -> pl.Series:
    """The other columns as one, in the text of `store.events.encode_context`."""
    columns = {name.removeprefix(CONTEXT_PREFIX): name for name in table.other_columns}
    if len(columns) > MAX_CONTEXT_COLUMNS:
        raise TableError(f"{table.origin} has {len(columns)} columns of context: the limit is {MAX_CONTEXT_COLUMNS}")
    pairs: list[pl.Series] = []
    for name in sorted(columns):
        value = values.label(table, columns[name], values.MAX_TEXT_CHARACTERS)
        pair = value.to_frame(name).to_struct().struct.json_encode().str.slice(1).str.head(-1)
        pairs.append(pair.set(value.is_null(), None).alias(str(len(pairs))))
    if not pairs:
        return table["context"]
    joined = pl.concat_str(pl.all(), separator=",", ignore_nulls=True).replace("", None)
    return pl.DataFrame(pairs).select("{" + joined + "}").to_series()


def _refuse_totals(table: Table) -> None:
    """Every other kind of table refuses such a row for a cell that it lacks."""
    totals = table["item"].str.contains(r"(?i)^(grand )?(totals?|sum):?$") & table["title"].is_null()
    last = pl.int_range(len(table), eager=True) == len(table) - 1
    table.refuse(totals & last, "item", "looks like a row of totals: remove it or, if it is an item, give it a title")


def _refuse_contradictions(table: Table, frame: pl.DataFrame, key: Sequence[str]) -> None:
    again = frame.select(~pl.struct(key).is_first_distinct() & pl.struct(pl.all()).is_first_distinct()).to_series()
    table.refuse(again, key[-1], "was listed before with other values: keep one of the rows")
