"""The passes of gradient descent that SVD++ and the trust models share."""

import numpy as np
from numba import njit

from pocketrec_server.learning.dataset import Array
from pocketrec_server.learning.models.lanes import Width, load, spread, store, total


@njit(cache=True, nogil=True, fastmath=True)  # type: ignore[untyped-decorator]
def rating_epoch(
    order: Array,
    starts: Array,
    items: Array,
    values: Array,
    terms: tuple[Array, Array, Array],
    p: Array,
    q: Array,
    y: Array,
    user_bias: Array,
    item_bias: Array,
    penalties: tuple[Array, Array, Array],
    rate: np.float32,
    width: Width,
) -> float:
    """Descend r = b_u + b_i + q_i · (p_u + the user's row of `terms` times y), and give the sum of squared errors.

    The ratings of user u run from `starts[u]` to `starts[u + 1]`. `terms` is the index pointer, indices and weights of
    a sparse matrix. `penalties` are charged at each rating: by user, by item and by row of y.

    All of a user's rows of y move the same way at each rating. So their sum is kept up to date, and they are moved
    once, after the last. With equal penalties that is exact, at a cost that does not grow with the history.
    """
    (term_starts, term_rows, term_weights), (user_penalty, item_penalty, term_penalty) = terms, penalties
    squares, one = 0.0, np.float32(1)
    for u in order:
        gain, mean_penalty = np.float32(0), np.float32(0)
        summed = moved = spread(0, width)
        for t in range(term_starts[u], term_starts[u + 1]):
            gain += term_weights[t] ** 2
            mean_penalty += term_weights[t] ** 2 * term_penalty[np.uint32(term_rows[t])]
            summed += term_weights[t] * load(y, term_rows[t], width)
        keep_terms = one - rate * mean_penalty / gain if gain else one
        user, bias, keep_user = load(p, u, width), user_bias[u], one - rate * user_penalty[u]
        for n in range(np.uint64(starts[u]), np.uint64(starts[u + 1])):
            i = np.uint32(items[n])
            item, whole, keep_item = load(q, i, width), user + summed, one - rate * item_penalty[i]
            error = values[n] - bias - item_bias[i] - total(whole * item)
            squares += error * error
            step = rate * error
            bias, item_bias[i] = keep_user * bias + step, keep_item * item_bias[i] + step
            store(q, i, keep_item * item + step * whole)
            user = keep_user * user + step * item
            summed = keep_terms * summed + step * (gain * item)
            moved = keep_terms * moved + step * item
        store(p, u, user)
        user_bias[u], last_penalty, keep = bias, np.float32(0), one
        for t in range(term_starts[u], term_starts[u + 1]):
            row = np.uint32(term_rows[t])
            if term_penalty[row] != last_penalty:
                last_penalty = term_penalty[row]
                keep = np.float32((1 - rate * last_penalty) ** (starts[u + 1] - starts[u]))
            store(y, row, keep * load(y, row, width) + term_weights[t] * moved)
    return squares


@njit(cache=True, nogil=True, fastmath=True)  # type: ignore[untyped-decorator]
def trust_epoch(
    edges: tuple[Array, Array, Array], p: Array, w: Array, penalty: Array, rate: np.float32, width: Width
) -> float:
    """Descend half of (p_u · w_v - t_uv)² + penalty[u] |p_u|² at each edge, and give the sum of squared errors."""
    starts, trusted, weights = edges
    squares = 0.0
    for u in range(len(starts) - 1):
        for n in range(starts[u], starts[u + 1]):
            truster, trustee = load(p, u, width), load(w, trusted[n], width)
            error = weights[n] - total(truster * trustee)
            squares += error * error
            store(p, u, (1 - rate * penalty[u]) * truster + rate * error * trustee)
            store(w, trusted[n], trustee + rate * error * truster)
    return squares
