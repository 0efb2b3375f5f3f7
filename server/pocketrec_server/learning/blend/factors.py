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
    levels, scale = eight_bit(np.hstack([items, extra]))
    return {
        "factor_level": levels,
        "factor_scale": scale,
        "factor_confidence": np.array(settings.confidence, np.float32),
        "context_known": np.append(crowd.context_tokens, -1),
        "context_mode": np.vstack([modes, np.zeros(modes.shape[1])]).astype(np.float16),
        "context_shift": np.vstack([shifts, np.zeros(shifts.shape[1])]).astype(np.float16),
    }


def _fit_context(crowd: Crowd, users: Array, items: Array, seed: int) -> tuple[Array, Array, Array]:
    rng, values = np.random.default_rng(seed), len(crowd.context_tokens)
    extra_width = _CONTEXT_FACTORS if values else 0
    modes, shifts = (np.zeros((values, TASTE_FACTORS + more), np.float32) for more in (0, extra_width))
    common = crowd.people >= MIN_CONTRIBUTORS
    events = crowd.events.take(common[crowd.events.item])
    if not values or not len(events):
        return modes, shifts, np.zeros((len(items), extra_width), np.float32)

    events = events.take(np.argsort(events.user, kind="stable"))
    rows, first = np.empty_like(events.context), 0
    for name, mask in enumerate(crowd.common_context):
        rows[:, name] = np.append(np.where(mask, first + np.cumsum(mask) - 1, MISSING), MISSING)[
            events.context[:, name]
        ]
        first += int(mask.sum())
    # Unit lengths let one learning rate suit all data.
    (items, item_unit), (users, user_unit) = _in_units(items, events.item), _in_units(users, np.arange(len(users)))
    users, user_unit = users * math.sqrt(TASTE_FACTORS), user_unit / math.sqrt(TASTE_FACTORS)
    extra = rng.standard_normal((len(items), extra_width), np.float32) * np.float32(0.1) * common[:, None]
    vectors = np.hstack([items, extra])
    people = np.vstack([users, np.zeros((1, TASTE_FACTORS), np.float32)])
    steps = rng.integers(len(events), size=min(_EPOCHS * len(events), _MAX_STEPS))
    # Half of the rivals are the person's own other choices, and half are anybody's.
    edges = np.searchsorted(events.user, np.arange(MISSING, len(users) + 1))
    start, end = (edges[events.user[steps] + step, None] for step in (1, 2))
    own = rng.integers(start, end, (len(steps), _RIVALS // 2), np.int32)
    anyone = rng.integers(len(events), size=(len(steps), _RIVALS // 2), dtype=np.int32)
    options = events.item[np.hstack([steps[:, None].astype(np.int32), own, anyone])]
    _descend(events.user[steps], rows, steps, options, people, vectors, modes, shifts)

    return modes / (item_unit * user_unit), shifts / item_unit, vectors[:, TASTE_FACTORS:] * item_unit


def _in_units(factors: Array, rows: Array) -> tuple[Array, float]:
    """The factors over the usual length of these rows, and that length. Where ALS found nothing, they are zeros."""
    lengths = np.linalg.norm(factors, axis=1)[rows]
    found = lengths[lengths > 0.01]
    return (factors / found.mean(), float(found.mean())) if len(found) else (np.zeros_like(factors), 1.0)


@numba.njit(cache=True, nogil=True, fastmath=True)  # type: ignore[untyped-decorator]
def _descend(
    user: Array, rows: Array, steps: Array, options: Array, people: Array, vectors: Array, modes: Array, shifts: Array
) -> None:
    """Stochastic gradient descent on M, A and R. The chosen item is each step's first option."""
    taste, width = modes.shape[1], shifts.shape[1]
    query, slope = np.empty(width, np.float32), np.empty(width, np.float32)
    odds, base = np.empty(options.shape[1], np.float32), np.empty(options.shape[1], np.float32)
    taste_weight = np.float32(0)
    for step in range(len(steps)):
        rate = np.float32(0.05 * (1 - step / len(steps)))
        person, context = people[user[step]], rows[steps[step]]
        for f in range(width):
            query[f], slope[f] = 0, 0
        for row in context:
            if row != MISSING:
                for f in range(taste):
                    query[f] += person[f] * modes[row, f]
                for f in range(width):
                    query[f] += shifts[row, f]
        highest = np.float32(-1e30)
        for option in range(len(odds)):
            vector, total, plain = vectors[options[step, option]], np.float32(0), np.float32(0)
            for f in range(taste):
                plain += person[f] * vector[f]
            for f in range(width):
                total += query[f] * vector[f]
            base[option], odds[option] = plain, total + taste_weight * plain
            highest = max(highest, odds[option])
        total = np.float32(0)
        for option in range(len(odds)):
            odds[option] = np.exp(odds[option] - highest)
            total += odds[option]
        for option in range(len(odds)):
            vector, push = vectors[options[step, option]], rate * (np.float32(option == 0) - odds[option] / total)
            taste_weight += np.float32(0.02) * push * base[option]
            for f in range(width):
                slope[f] += push * vector[f]
            for f in range(taste, width):
                vector[f] += np.float32(2) * push * query[f] - np.float32(0.002) * rate * vector[f]
        for row in context:
            if row != MISSING:
                for f in range(taste):
                    modes[row, f] += np.float32(0.1) * slope[f] * person[f] - np.float32(0.005) * rate * modes[row, f]
                for f in range(width):
                    shifts[row, f] += slope[f] - np.float32(0.005) * rate * shifts[row, f]
