"""The passes of gradient descent that SVD++ and the trust models share."""

import numpy as np
from numba import njit

from pocketrec_server.learning.dataset import Array
from pocketrec_server.learning.models.lanes import WIDTH, load, spread, store, total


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
) -> float:
    """Descend r = b_u + b_i + q_i · (p_u + the user's row of `terms` times y), and give the sum of squared errors.

    The ratings of user u run from `starts[u]` to `starts[u + 1]`. `terms` is the index pointer, indices and weights of
    a sparse matrix. `penalties` are charged at each rating: by user, by item and by row of y.

    All of a user's rows of y move the same way at each rating. So their sum is kept up to date, and they are moved
    once, after the last. With equal penalties that is exact, at a cost that does not grow with the history.
    """
    (term_starts, term_rows, term_weights), (user_penalty, item_penalty, term_penalty) = terms, penalties
    width, squares = p.shape[1], 0.0
    summed, moved = np.empty((1, width), np.float32), np.empty((1, width), np.float32)
    for u in order:
        gain, mean_penalty = np.float32(0), np.float32(0)
        summed[:], moved[:] = 0, 0
        for t in range(term_starts[u], term_starts[u + 1]):
            gain += term_weights[t] ** 2
            mean_penalty += term_weights[t] ** 2 * term_penalty[term_rows[t]]
            for f in range(0, width, WIDTH):
                store(summed, 0, f, load(summed, 0, f) + spread(term_weights[t]) * load(y, term_rows[t], f))
        keep_terms = spread(1 - rate * mean_penalty / gain if gain else 1)
        keep_user = spread(1 - rate * user_penalty[u])
        for n in range(starts[u], starts[u + 1]):
            i, products = np.uint32(items[n]), spread(0)
            for f in range(0, width, WIDTH):
                products = products + (load(p, u, f) + load(summed, 0, f)) * load(q, i, f)
            error = values[n] - user_bias[u] - item_bias[i] - total(products)
            squares += error * error
            user_bias[u] += rate * (error - user_penalty[u] * user_bias[u])
            item_bias[i] += rate * (error - item_penalty[i] * item_bias[i])
            keep_item, step = spread(1 - rate * item_penalty[i]), spread(rate * error)
            for f in range(0, width, WIDTH):
                user, others, item = load(p, u, f), load(summed, 0, f), load(q, i, f)
                store(q, i, f, keep_item * item + step * (user + others))
                store(p, u, f, keep_user * user + step * item)
                store(summed, 0, f, keep_terms * others + step * (spread(gain) * item))
                store(moved, 0, f, keep_terms * load(moved, 0, f) + step * item)
        last_penalty, keep = np.float32(0), spread(1)
        for t in range(term_starts[u], term_starts[u + 1]):
            row = term_rows[t]
            if term_penalty[row] != last_penalty:
                last_penalty = term_penalty[row]
                keep = spread((1 - rate * last_penalty) ** (starts[u + 1] - starts[u]))
            for f in range(0, width, WIDTH):
                store(y, row, f, keep * load(y, row, f) + spread(term_weights[t]) * load(moved, 0, f))
    return squares


@njit(cache=True, nogil=True, fastmath=True)  # type: ignore[untyped-decorator]
def trust_epoch(edges: tuple[Array, Array, Array], p: Array, w: Array, penalty: Array, rate: np.float32) -> float:
    """Descend half of (p_u · w_v - t_uv)² + penalty[u] |p_u|² at each edge, and give the sum of squared errors."""
    starts, trusted, weights = edges
    squares = 0.0
    for u in range(len(starts) - 1):
        keep = spread(1 - rate * penalty[u])
        for n in range(starts[u], starts[u + 1]):
            v, products = trusted[n], spread(0)
            for f in range(0, p.shape[1], WIDTH):
                products = products + load(p, u, f) * load(w, v, f)
            error = weights[n] - total(products)
            squares += error * error
            for f in range(0, p.shape[1], WIDTH):
                truster, trustee, step = load(p, u, f), load(w, v, f), spread(rate * error)
                store(p, u, f, keep * truster + step * trustee)
                store(w, v, f, trustee + step * truster)
    return squares
