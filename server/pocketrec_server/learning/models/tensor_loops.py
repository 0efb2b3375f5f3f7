"""One pass of stochastic gradient descent for CP, and so for matrix factorisation, and one for Tucker.

Both descend, for each rating, half of: e² + penalty * (the squares of the user's and the item's parameters and of the
context biases) + context_penalty * |context vector - centre|². Every step uses the values from before that step.
`contexts` is [ratings, modes]: rows of the one table that holds every mode's vectors.
"""

import numpy as np
from numba import njit

from pocketrec_server.learning.dataset import Array
from pocketrec_server.learning.models.lanes import Width, load, spread, store, total


@njit(cache=True, nogil=True, fastmath=True)  # type: ignore[untyped-decorator]
def cp_epoch(
    users: Array,
    items: Array,
    values: Array,
    contexts: Array | None,
    p: Array,
    q: Array,
    c: Array,
    user_bias: Array,
    item_bias: Array,
    context_bias: Array,
    width: Width,
    rates: Array,
) -> None:
    """A missing context is -1, and None for them all compiles to a loop that has no thought of any.

    `rates` is float32: step, step of the biases, penalty, context penalty, centre.
    """
    rate, bias_rate, penalty, context_penalty, centre = rates
    keep, keep_bias = np.float32(1 - rate * penalty), np.float32(1 - bias_rate * penalty)
    keep_context, pull = np.float32(1 - rate * context_penalty), spread(rate * context_penalty * centre, width)
    if contexts is not None:
        before = np.empty((contexts.shape[1], p.shape[1]), np.float32)
    for n in range(len(values)):
        u, i = np.uint32(users[n]), np.uint32(items[n])
        user, item, context = load(p, u, width), load(q, i, width), spread(1, width)
        error = values[n] - user_bias[u] - item_bias[i]
        if contexts is not None:
            for m in range(contexts.shape[1]):
                if contexts[n, m] >= 0:
                    store(before, m, context)
                    context *= load(c, contexts[n, m], width)
                    error -= context_bias[contexts[n, m]]
        error -= total(user * item * context)
        user_bias[u] = keep_bias * user_bias[u] + bias_rate * error
        item_bias[i] = keep_bias * item_bias[i] + bias_rate * error
        store(p, u, keep * user + rate * error * context * item)
        store(q, i, keep * item + rate * error * context * user)
        if contexts is not None:
            # A mode's gradient is the product of the modes before it and of those after it: nothing is divided.
            after = rate * error * user * item
            for m in range(contexts.shape[1] - 1, -1, -1):
                row = contexts[n, m]
                if row >= 0:
                    vector = load(c, row, width)
                    store(c, row, keep_context * vector + pull + load(before, m, width) * after)
                    context_bias[row] = keep_bias * context_bias[row] + bias_rate * error
                    after *= vector


@njit(cache=True, nogil=True, fastmath=True)  # type: ignore[untyped-decorator]
def tucker_epoch(
    users: Array,
    items: Array,
    values: Array,
    contexts: Array,
    p: Array,
    q: Array,
    c: Array,
    user_bias: Array,
    item_bias: Array,
    context_bias: Array,
    width: Width,
    rates: Array,
    ranks: Array,
    fixed: Array,
    core: Array,
) -> None:
    """`core` is [context cells * user factors, item factors], with the first mode outermost.

    Rows of `c` that `fixed` marks stand for a missing context and do not move. The centre of a context vector is
    (1, 0, ...). `rates` is float32: step, step of the biases, penalty, context penalty, penalty of the core.
    """
    rate, bias_rate, penalty, context_penalty, core_penalty = rates
    modes, cells = len(ranks), np.prod(ranks)
    factors = len(core) // cells
    # Row m holds the outer product of the first m modes' vectors.
    outer = np.ones((modes + 1, cells), np.float32)
    slope, user_slope = np.empty(cells, np.float32), np.empty(factors, np.float32)
    vector_slope = np.empty(c.shape[1], np.float32)
    keep, keep_core = np.float32(1 - rate * penalty), np.float32(1 - rate * core_penalty)
    for n in range(len(values)):
        u, i = users[n], items[n]
        error = values[n] - user_bias[u] - item_bias[i]
        size = 1
        for m in range(modes):
            error -= context_bias[contexts[n, m]]
            for cell in range(size):
                for r in range(ranks[m]):
                    outer[m + 1, cell * ranks[m] + r] = outer[m, cell] * c[contexts[n, m], r]
            size *= ranks[m]
        item, query = load(q, i, width), spread(0, width)
        for cell in range(cells):
            part = spread(0, width)
            for a in range(factors):
                part += p[u, a] * load(core, cell * factors + a, width)
            query += outer[modes, cell] * part
        error -= total(query * item)
        user_slope[:] = 0
        for cell in range(cells):
            slope[cell] = 0
            for a in range(factors):
                entry = load(core, cell * factors + a, width)
                store(core, cell * factors + a, keep_core * entry + rate * error * outer[modes, cell] * p[u, a] * item)
                product = total(entry * item)
                slope[cell] += product * p[u, a]
                user_slope[a] += product * outer[modes, cell]
        user_bias[u] += bias_rate * (error - penalty * user_bias[u])
        item_bias[i] += bias_rate * (error - penalty * item_bias[i])
        for a in range(factors):
            p[u, a] += rate * (error * user_slope[a] - penalty * p[u, a])
        store(q, i, keep * item + rate * error * query)
        for m in range(modes - 1, -1, -1):
            row = contexts[n, m]
            size //= ranks[m]
            vector_slope[:] = 0
            for cell in range(size):
                inner = np.float32(0)
                for r in range(ranks[m]):
                    vector_slope[r] += slope[cell * ranks[m] + r] * outer[m, cell]
                    inner += slope[cell * ranks[m] + r] * c[row, r]
                slope[cell] = inner
            if not fixed[row]:
                context_bias[row] += bias_rate * (error - penalty * context_bias[row])
                for r in range(ranks[m]):
                    c[row, r] += rate * (error * vector_slope[r] - context_penalty * (c[row, r] - (r == 0)))
