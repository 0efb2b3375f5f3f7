"""What devices have sensed. A device may send any JSON, so nothing here counts on a field or its type."""

from collections import Counter
from collections.abc import Sequence
from statistics import median
from typing import Any

from pocketrec_server.store.database import Connection
from pocketrec_server.store.readings import latest_readings, recent_readings
from pocketrec_server.summaries.shapes import Sensors, Usage
from pocketrec_shared.context import APP_CLASSES

USAGE_REPORTS = 50_000
_APPS_NAMED = 5


def summarise(connection: Connection) -> Sensors:
    places = ((device_id, position_in(sensor, value)) for device_id, sensor, _, value in latest_readings(connection))
    positions = {device_id: at for device_id, at in places if at}
    reports = recent_readings(connection, "apps", USAGE_REPORTS)
    reports = [(device_id, value) for device_id, value in reports if _fields(value).get("classes")]
    return Sensors(positions, {name: _usage(reports, name) for name in APP_CLASSES}, len(reports))


def position_in(sensor: str, value: Any) -> tuple[float, float] | None:
    placed = sensor == "location" and all(_is_number(_fields(value).get(axis)) for axis in ("lat", "lon"))
    return (value["lat"], value["lon"]) if placed else None


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and abs(value) < 1e15


def _usage(reports: Sequence[tuple[str, Any]], app_class: str) -> Usage:
    totals = [(device_id, _fields(_fields(value["classes"]).get(app_class))) for device_id, value in reports]
    active = [(device_id, fields) for device_id, fields in totals if fields.get("active")]
    named = Counter(
        str(app["name"])
        for _, value in reports
        if isinstance(value.get("active"), list)
        for app in map(_fields, value["active"])
        if app.get("app_class") == app_class and "name" in app
    )

    def typical(measure: str) -> float | None:
        values = [fields[measure] for _, fields in active if _is_number(fields.get(measure))]
        return median(values) if values else None

    return Usage(
        devices=len({device_id for device_id, _ in active}),
        active=len(active) / max(len(reports), 1),
        kbps=typical("kbps"),
        delay_ms=typical("delay_ms"),
        jitter_ms=typical("jitter_ms"),
        apps=[name for name, _ in named.most_common(_APPS_NAMED)],
    )


def _fields(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
