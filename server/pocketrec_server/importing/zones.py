"""Time zones, for whole columns. A zone is an IANA name, or a fixed offset in seconds written as text."""

import re

import polars as pl

from pocketrec_server.timezones import iana_name

_OFFSET = re.compile(r"(?:z|utc|gmt)?\s*(?:([+-])([01]?\d)(?::?([0-5]\d))?)?", re.IGNORECASE)
#: Positions are looked up on a grid of about 100 m.
_GRID_DECIMALS = 3


def fixed_offset_s(name: str) -> int | None:
    """The seconds east of UTC that `Z`, `+0530` or `UTC-5` stands for."""
    if not (found := _OFFSET.fullmatch(name)):
        return None
    sign, hours, minutes = found.groups("0")
    return (-1 if sign == "-" else 1) * (int(hours) * 3600 + int(minutes) * 60)


def zone_of(name: str) -> str | None:
    offset_s = fixed_offset_s(name)
    return iana_name(name) if offset_s is None else str(offset_s)


def zones_at(lat: pl.Series, lon: pl.Series) -> pl.Series:
    """Null where there is no position."""
    grid = pl.DataFrame({"lat": lat, "lon": lon}).select(pl.all().round(_GRID_DECIMALS))
    points = grid.drop_nulls().unique()
    zones = []
    if len(points):
        from tzfpy import get_tz  # It loads the world's borders.

        zones = list(map(get_tz, points["lon"].to_list(), points["lat"].to_list(), strict=True))
    points = points.with_columns(zone=pl.Series(zones, dtype=pl.String).replace("", None))
    return grid.join(points, on=["lat", "lon"], how="left", maintain_order="left")["zone"]


def offsets_s(seconds: pl.Series, zones: pl.Series, *, on_the_wall: bool = False) -> pl.Series:
    """The UTC offset at each of these Unix times or, if they are read `on_the_wall`, at each of these local times.

    A local time that came twice is its first coming. One that was skipped is read as if the clock had not moved yet.
    """
    offsets = pl.repeat(None, len(seconds), dtype=pl.Int64, eager=True)
    rows = pl.DataFrame({"seconds": seconds, "zone": zones}).with_row_index().drop_nulls()
    pieces = []
    for (zone,), group in rows.partition_by("zone", as_dict=True).items():
        moment = pl.from_epoch("seconds")
        if zone.lstrip("-").isdigit():
            offset = pl.lit(int(zone), pl.Int64)
        elif on_the_wall:
            offset = pl.coalesce(_wall_offset(moment, zone), _wall_offset(moment - pl.duration(days=1), zone))
        else:
            wall = moment.dt.replace_time_zone("UTC").dt.convert_time_zone(zone).dt.replace_time_zone(None)
            offset = (wall - moment).dt.total_seconds()
        pieces.append(group.select("index", offset=offset))
    if pieces:
        found = pl.concat(pieces)
        offsets.scatter(found["index"], found["offset"])
    return offsets


def _wall_offset(wall: pl.Expr, zone: str) -> pl.Expr:
    return wall.dt.epoch("s") - wall.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null").dt.epoch("s")
