"""Cells as moments, with the UTC offset that gives their local time."""

from collections.abc import Callable

import polars as pl

from pocketrec_server.importing.errors import TableError
from pocketrec_server.importing.tables import Table
from pocketrec_server.importing.values import present
from pocketrec_server.importing.zones import fixed_offset_s, offsets_s, zone_of, zones_at
from pocketrec_shared.context import MONTHS

#: 1900 to 2100.
_EARLIEST_S, _LATEST_S = -2_208_988_800, 4_102_444_800
#: 1982 to 2064 as a spreadsheet counts days, and the first day of 1970 as Unix seconds.
_SPREADSHEET_DAYS = (30_000, 60_000)
_ZONE_CURE = "is not a time zone: write a name such as Europe/Helsinki, or an offset such as +02:00"

_ISO = r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d([.,]\d+)?(Z|[+-][\d:]+)?$"
_COMPACT = r"^((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)(?:T?(\d\d)(\d\d)(\d\d)(Z|[+-][\d:]+)?)?$"
_CLOCK = r"(?<hour>\d\d?)(?:[:.](?<minute>\d\d)(?:[:.](?<second>\d\d)(?:[.,]\d+)?)?)?\s*(?<half>[ap])?(?:\.?m\.?)?"
_SPELLED = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+)?"
    r"(?<a>\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(?<mark>[-/. ])\s*(?<b>\d\d?|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]\s*"
    rf"(?<c>\d{{4}}|\d\d?)\.?(?:(?:t|,?\s+(?:at\s+)?){_CLOCK})?\s*(?<zone>[zug+-].*)?$"
)
_MONTH_NUMBERS = {name[:size]: str(number) for number, name in enumerate(MONTHS, 1) for size in (3, 4, 9)}


def moments(
    table: Table, lat: pl.Series, lon: pl.Series, last_resort: Callable[[], str | None] | None = None
) -> dict[str, pl.Series]:
    """`time_s` and `utc_offset_s`.

    The zone is the row's own, the option, the time's own offset if it is not zero, the position's, or `last_resort`.
    With none of them, a local time is kept as it reads, and the offset of an absolute time stays null.
    """
    written = _written_times(table)
    seconds, own_offset_s = written["seconds"], written["offset_s"]
    table.refuse(~seconds.is_between(_EARLIEST_S, _LATEST_S), "time", "is not between the years 1900 and 2100")
    zones = _stated_zones(table).fill_null(own_offset_s.replace(0, None).cast(pl.String))
    zones = zones.fill_null(zones_at(lat.set(zones.is_not_null() | seconds.is_null(), None), lon))
    if last_resort and (zones.is_null() & seconds.is_not_null()).any() and (zone := last_resort()):
        zones = zones.fill_null(zone)

    absolute_s = seconds - own_offset_s
    local_s = seconds.set(own_offset_s.is_not_null(), None)
    wall_offset_s = offsets_s(local_s, zones, on_the_wall=True).fill_null(local_s * 0)
    return {
        "time_s": absolute_s.fill_null(local_s - wall_offset_s),
        "utc_offset_s": offsets_s(absolute_s, zones).fill_null(wall_offset_s),
    }


def _stated_zones(table: Table) -> pl.Series:
    names = present(table["timezone"])
    zones = names.replace_strict(
        {name: zone_of(name) for name in names.drop_nulls().unique()}, default=None, return_dtype=pl.String
    )
    table.refuse(names.is_not_null() & zones.is_null(), "timezone", _ZONE_CURE)
    if not table.options.timezone:
        return zones
    if (zone := zone_of(table.options.timezone)) is None:
        raise TableError(f"--timezone {table.options.timezone} {_ZONE_CURE}")
    return zones.fill_null(zone)


def _written_times(table: Table) -> pl.DataFrame:
    """`seconds` as the clock reads, and the `offset_s` that goes with it: null for a local time."""
    cells = present(table["time"])
    unix = cells.cast(pl.Float64, strict=False)
    if unix.count():
        if (cells.str.contains(_COMPACT) | unix.is_null()).all():
            unix = unix.clear(len(unix))
        elif unix.is_between(*_SPREADSHEET_DAYS).all():
            cause = "looks like a spreadsheet's count of days: format the column as a date, and save it again"
            table.refuse(unix.is_not_null(), "time", cause)
    # Milliseconds, microseconds and nanoseconds are told by size: as seconds they would lie thousands of years away.
    for _ in range(3):
        unix = unix.zip_with(unix.abs() < 1e11, unix / 1000)

    iso = cells.set(unix.is_not_null(), None)
    if not iso.str.contains(_ISO).all():
        iso = iso.zip_with(iso.str.contains(_ISO), _respelled(table, iso))
    wall = iso.str.head(19).str.replace("T", " ", literal=True).str.to_datetime("%F %T", strict=False, cache=False)
    endings = iso.str.slice(19).str.strip_chars_start(".,0123456789").replace("", None)
    offsets = {ending: fixed_offset_s(ending) for ending in endings.drop_nulls().unique()}
    offset_s = endings.replace_strict(offsets, default=None, return_dtype=pl.Int64)
    unix_s = unix.floor().cast(pl.Int64, strict=False)
    seconds = wall.dt.epoch("s").fill_null(unix_s)
    table.refuse(
        (cells.is_not_null() & seconds.is_null()) | (endings.is_not_null() & offset_s.is_null()),
        "time",
        "is not a time such as 2024-03-14 08:30, 2024-03-14T08:30:00+02:00 or Unix seconds. If the column is context, "
        "give it another name, as in --columns time=when",
    )
    return pl.DataFrame({"seconds": seconds, "offset_s": offset_s.fill_null(unix_s * 0)})


def _respelled(table: Table, cells: pl.Series) -> pl.Series:
    """Other spellings of a date and time, in the ISO form. Null where there is no such reading."""
    cells = cells.str.replace(_COMPACT, "$1-$2-$3 $4:$5:$6$7").str.strip_suffix(" ::")
    parts = cells.str.normalize("NFKC").str.to_lowercase().str.extract_groups(_SPELLED).struct.unnest()
    a, b, c = (pl.col(name).replace(_MONTH_NUMBERS).cast(pl.Int32, strict=False) for name in "abc")
    year_first = pl.col("a").str.contains(r"^\d{4}$")
    a_named, b_named = (pl.col(name).str.contains("[a-z]") for name in "ab")
    open_order = ~(year_first | a_named | b_named)

    order = table.options.date_order
    if order is None:
        day_shown, month_shown = parts.select(a=(open_order & (a > 12)).any(), b=(open_order & (b > 12)).any()).row(0)
        # No country writes the month first between dots.
        doubtful = open_order & (a != b) & (pl.col("mark") != ".") & (day_shown == month_shown)
        cause = "could have the day or the month first: pass --date-order dmy or mdy"
        table.refuse(parts.select(doubtful).to_series(), "time", cause)
        order = "mdy" if month_shown else "dmy"
    month_first = a_named | (open_order & (order == "mdy"))

    year = pl.when(year_first).then(a).when(c < 70).then(c + 2000).when(c < 100).then(c + 1900).otherwise(c)
    month = pl.when(month_first).then(a).otherwise(b)
    day = pl.when(year_first).then(c).when(month_first).then(b).otherwise(a)
    hour, half = pl.col("hour").cast(pl.Int32, strict=False).fill_null(0), pl.col("half")
    hour = pl.when(half.is_null()).then(hour).when(hour <= 12).then(hour % 12 + 12 * (half == "p"))
    fields = [field.cast(pl.String).str.zfill(2) for field in (year, month, day, hour)]
    rest = [pl.col("minute").fill_null("00"), pl.col("second").fill_null("00"), pl.col("zone").fill_null("")]
    return parts.select(pl.format("{}-{}-{} {}:{}:{}{}", *fields, *rest)).to_series()
