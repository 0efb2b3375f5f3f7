"""Tensor factors of user, item and context.

    taste(u, i)      = p_u . q_i
    context(u, i, C) = (p_u * sum_{c in C} m_c) . q_i + (sum_{c in C} a_c) . [q_i, r_i]

P and Q come from implicit ALS, so that a device can fold a person in again exactly. The context factors M, A and R are
then fitted by a sampled softmax, which asks which of several items was chosen in this context.
"""

import math
from dataclasses import dataclass

import numba
import numpy as np

from pocketrec_server.learning.crowd import Crowd
from pocketrec_server.learning.dataset import MIN_CONTRIBUTORS, MISSING, Array
from pocketrec_server.learning.export.arrays import eight_bit
from pocketrec_server.learning.models.als import AlsSettings, fit_als
from pocketrec_server.learning.models.lanes import Width, load, padded, spread, store, total, width_of

TASTE_FACTORS = 64
_CONTEXT_FACTORS = 16
_RIVALS = 6
_EPOCHS = 4
_MAX_STEPS = 3_000_000


@dataclass(frozen=True)
class FactorSettings:
    """ALS trusts a cell 1 + `confidence` x affinity times as much as an empty one."""

    confidence: float = 8.0
    penalty: float = 20.0


def fit_taste(crowd: Crowd, settings: FactorSettings, seed: int) -> tuple[Array, Array]:
    """P and Q. An item that fewer than three people chose gets zeros: its factors would be theirs."""
    als = AlsSettings(TASTE_FACTORS, settings.penalty)
    return fit_als(crowd.common_affinity * settings.confidence, als, seed)


def factor_arrays(crowd: Crowd, settings: FactorSettings, seed: int) -> dict[str, Array]:
    users, items = fit_taste(crowd, settings, seed)
    modes, shifts, extra = _fit_context(crowd, users, items, seed)
    levels, scale = six_bit(np.hstack([items, extra]))
    return {
        "factor_level": levels,
        "factor_scale": scale,
        "factor_confidence": np.array(settings.confidence, np.float32),
        "context_known": np.append(crowd.context_tokens, -1),
        "context_mode": np.vstack([modes, np.zeros(modes.shape[1])]).astype(np.float16),
        "context_shift": np.vstack([shifts, np.zeros(shifts.shape[1])]).astype(np.float16),
    }


def six_bit(factors: Array) -> tuple[Array, Array]:
    """As `eight_bit`. Six of the bits rank as well as all of them, and compress to three quarters."""
    levels, scale = eight_bit(factors)
    return np.round(levels / 4).astype(np.int8), scale * 4


def _fit_context(crowd: Crowd, users: Array, items: Array, seed: int) -> tuple[Array, Array, Array]:
    rng, values = np.random.default_rng(seed), len(crowd.context_tokens)
    extra_width = _CONTEXT_FACTORS if values else 0
    modes, shifts = (padded(np.zeros((values, TASTE_FACTORS + extra_width))) for _ in range(2))
    common, events = crowd.people >= MIN_CONTRIBUTORS, crowd.events
    usable = np.flatnonzero(common[events.item])
    if not values or not len(usable):
        return modes[:, :TASTE_FACTORS], shifts, np.zeros((len(items), extra_width), np.float32)

    usable = usable[np.argsort(events.user[usable], kind="stable")]
    user, item = events.user[usable], events.item[usable]
    steps = rng.integers(len(usable), size=min(_EPOCHS * len(usable), _MAX_STEPS), dtype=np.int32)
    rows, first = events.context[usable[steps]], 0
    for column, mask in zip(rows.T, crowd.common_context, strict=True):
        column[:] = np.append(np.where(mask, first + np.cumsum(mask) - 1, MISSING), MISSING)[column]
        first += int(mask.sum())
    # Unit lengths let one learning rate suit all data.
    (items, item_unit), (users, user_unit) = _in_units(items, item), _in_units(users, np.arange(len(users)))
    users, user_unit = users * math.sqrt(TASTE_FACTORS), user_unit / math.sqrt(TASTE_FACTORS)
    extra = rng.standard_normal((len(items), extra_width), np.float32) * np.float32(0.1) * common[:, None]
    # The last person, who has no taste, answers for MISSING.
    vectors, people = padded(np.hstack([items, extra])), padded(np.pad(users, ((0, 1), (0, extra_width))))
    # Half of the rivals are the person's own other choices, and half are anybody's.
    edges, who = np.searchsorted(user, np.arange(MISSING, len(users) + 1)).astype(np.int32), user[steps]
    own = (
        edges[who + 1] + rng.integers(2**31, size=(_RIVALS // 2, len(steps)), dtype=np.int32) % np.diff(edges)[who + 1]
    )
    anyone = rng.integers(len(usable), size=own.shape, dtype=np.int32)
    options, odds = item[np.column_stack([steps, *own, *anyone])], np.empty(1 + _RIVALS, np.float32)
    free = padded(np.arange(vectors.shape[1])[None] >= TASTE_FACTORS)
    _descend(who % len(people), rows, options, people, vectors, modes, shifts, free, odds, width_of(vectors))

    modes = modes[:, :TASTE_FACTORS] / (item_unit * user_unit)
    return modes, shifts / item_unit, vectors[:, TASTE_FACTORS:] * item_unit


def _in_units(factors: Array, rows: Array) -> tuple[Array, float]:
    """The factors over the usual length of these rows, and that length. Where ALS found nothing, they are zeros."""
    lengths = np.linalg.norm(factors, axis=1)[rows]
    found = lengths[lengths > 0.01]
    return (factors / found.mean(), float(found.mean())) if len(found) else (np.zeros_like(factors), 1.0)


@numba.njit(cache=True, nogil=True, fastmath=True)  # type: ignore[untyped-decorator]
def _descend(
    user: Array,
    rows: Array,
    options: Array,
    people: Array,
    vectors: Array,
    modes: Array,
    shifts: Array,
    free: Array,
    odds: Array,
    width: Width,
) -> None:
    """Stochastic gradient descent on M, A and R. The chosen item is each step's first option.

    `free` is one row, with 1 for each factor of `vectors` that may move.
    """
    taste_weight, zero = np.float32(0), spread(np.float32(0), width)
    for step in range(len(user)):
        rate = np.float32(0.05 * (1 - step / len(user)))
        person, query, slope = load(people, user[step], width), zero, zero
        for name in range(rows.shape[1]):
            if rows[step, name] != MISSING:
                query += person * load(modes, rows[step, name], width) + load(shifts, rows[step, name], width)
        whole, highest, summed = query + taste_weight * person, np.float32(-1e30), np.float32(0)
        for option in range(len(odds)):
            odds[option] = total(whole * load(vectors, options[step, option], width))
            highest = odds[option] if odds[option] > highest else highest
        for option in range(len(odds)):
            odds[option] = math.exp(odds[option] - highest)
            summed += odds[option]
        for option in range(len(odds)):
            vector = load(vectors, options[step, option], width)
            push = rate * (np.float32(option == 0) - odds[option] / summed)
            slope += push * vector
            change = 2 * push * query - 0.002 * rate * vector
            store(vectors, options[step, option], vector + load(free, 0, width) * change)
        taste_weight += np.float32(0.02) * total(person * slope)
        for name in range(rows.shape[1]):
            row = rows[step, name]
            if row != MISSING:
                store(modes, row, (1 - 0.005 * rate) * load(modes, row, width) + 0.1 * slope * person)
                store(shifts, row, (1 - 0.005 * rate) * load(shifts, row, width) + slope)
