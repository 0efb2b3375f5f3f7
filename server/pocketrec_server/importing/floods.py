"""How much of what one device sends may count for a model. All of it is stored and exported all the same."""

import json

import polars as pl

from pocketrec_server.store.events import DAY_S

#: For one device and day: of one action on one item, and of all its events but dislikes and nevers.
MAX_REPEATS_A_DAY = 30
MAX_EVENTS_A_DAY = 3000
#: For one device, over all time and all names.
MAX_CONTEXT_VALUES = 10_000


def without_floods(events: pl.DataFrame) -> pl.DataFrame:
    """Keeps the newest of what is too much, in its order. Imported events, which have no `device_id`, all stay."""
    if not events["device_id"].count():
        return events
    day = ("device_id", (pl.col("time_s") // DAY_S).alias("day"))
    imported, from_the_end = pl.col("device_id").is_null(), pl.col("id").cum_count(reverse=True)
    events = events.filter(imported | (from_the_end.over(*day, "item_id", "action") <= MAX_REPEATS_A_DAY))
    refusal = pl.col("action").is_in(("dislike", "never"))
    events = events.filter(imported | refusal | (from_the_end.over(*day, refusal) <= MAX_EVENTS_A_DAY))
    key = ["device_id", "context"]
    excess = pl.DataFrame(_excess_contexts(events), dict.fromkeys(key, pl.String), orient="row")
    marked = events.join(excess.with_columns(excess=True), key, "left", maintain_order="left")
    return marked.with_columns(pl.when(pl.col("excess").is_null()).then("context")).drop("excess")


def _excess_contexts(events: pl.DataFrame) -> list[tuple[str, str]]:
    """A device's commonest contexts are let in first, so that a spell of nonsense costs it no ordinary one."""
    used = events.drop_nulls(["device_id", "context"]).group_by("device_id", "context", maintain_order=True).len()
    pairs = pl.col("context").str.count_matches('":"', literal=True)
    used = used.filter(pairs.sum().over("device_id") > MAX_CONTEXT_VALUES)
    admitted: dict[str, set[tuple[str, str]]] = {}
    excess = []
    for device, text, _ in used.sort("len", descending=True, maintain_order=True).iter_rows():
        values = admitted.setdefault(device, set())
        new_values = [pair for pair in json.loads(text).items() if pair not in values]
        if len(values) + len(new_values) > MAX_CONTEXT_VALUES:
            excess.append((device, text))
        else:
            values.update(new_values)
    return excess
