"""A query as the arrays that the graphs read. Where it can, the same value gives the same array, which stays bound."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from pocketrec_shared.context import APP_CLASSES, context_token, normal
from pocketrec_shared.ranking.history import context_tokens
from pocketrec_shared.ranking.query import CRITERIA, MATCH, Limits, Moment, Query
from pocketrec_shared.release.catalogue import Catalogue
from pocketrec_shared.runtime import Array

_NO_LINK = ("none", "offline")


def moment_inputs(moment: Moment, own_names: Sequence[str]) -> dict[str, Array]:
    """`own_names` are the columns of the person's history."""
    context = moment.full_context
    lat, lon = moment.at or (math.nan, math.nan)
    link_kbps = 0 if moment.link_kbps is None and context.get("network") in _NO_LINK else moment.link_kbps
    return {
        "lat": np.array([lat], np.float32),
        "lon": np.array([lon], np.float32),
        "has_position": _scalar(moment.at is not None, np.bool_),
        "time_s": _scalar(moment.time_s or 0, np.int64),
        "has_time": _scalar(moment.time_s is not None, np.bool_),
        "utc_offset_s": _scalar(moment.utc_offset_s, np.int64),
        "link_kbps": _unlimited(link_kbps),
        "memory_mb": _unlimited(moment.memory_mb),
        **_context_inputs(tuple(context.items()), tuple(own_names)),
    }


@lru_cache(maxsize=256)
def _context_inputs(pairs: tuple[tuple[str, str], ...], own_names: tuple[str, ...]) -> dict[str, Array]:
    context = dict(pairs)
    app_class = context.get("app_class")
    return {
        "context_token": np.array([0, *(context_token(*pair) for pair in pairs)], np.int64),
        "context_own": np.array(context_tokens(context, own_names), np.int64),
        "app_class": np.array(APP_CLASSES.index(app_class) + 1 if app_class in APP_CLASSES else -1, np.int32),
    }


def limit_inputs(limits: Limits, catalogue: Catalogue, trained: Mapping[str, Any]) -> dict[str, Array]:
    """`trained` is the model's meta, which has the defaults for repeats."""
    wanted = {normal(name): True for name in limits.categories}
    if limits.repeats is None:
        repeats, by_category = trained["repeats"], {**trained["repeats_by_category"], **limits.repeats_by_category}
    else:
        repeats, by_category = limits.repeats, dict(limits.repeats_by_category)
    return {
        "radius_km": _unlimited(limits.radius_km),
        "max_price": _unlimited(limits.max_price),
        "open_now": np.array(limits.open_now),
        "category_wanted": _by_category(catalogue, not wanted, wanted),
        "category_repeats": _by_category(catalogue, repeats, by_category),
        "excluded": np.array([index for index in map(catalogue.index, limits.exclude) if index is not None], np.int64),
    }


def page_inputs(query: Query, items: int) -> dict[str, Array]:
    return _page_inputs(tuple(query.tilt.items()), min(query.offset, items), min(query.offset + query.k, items))


@lru_cache(maxsize=256)
def _page_inputs(factors: tuple[tuple[str, float], ...], start: int, end: int) -> dict[str, Array]:
    tilt = dict(factors)
    match = tilt.get("match", 1)
    return {
        "tilt": np.array([tilt.get(name, 1) * (match if name in MATCH else 1) for name in CRITERIA], np.float32),
        "page_start": np.array([start], np.int64),
        "page_end": np.array([end], np.int64),
    }


@lru_cache(maxsize=256)
def _scalar(value: float, dtype: type[np.generic]) -> Array:
    return np.array(value, dtype)


def _unlimited(amount: float | None) -> Array:
    return _scalar(math.inf if amount is None else min(amount, 1e30), np.float32)


def _by_category(catalogue: Catalogue, default: bool, exceptions: Mapping[str, bool]) -> Array:
    flags = np.full(len(catalogue.categories), default)
    for name, flag in exceptions.items():
        if (index := catalogue.category_index.get(normal(name))) is not None:
            flags[index] = flag
    return flags
