"""One pass of stochastic gradient descent for CP, and so for matrix factorisation, and one for Tucker.

Both descend, for each rating, half of: e² + penalty * (the squares of the user's and the item's parameters and of the
context biases) + context_penalty * |context vector - centre|². Every step uses the values from before that step.
`contexts` is [ratings, modes]: rows of the one table that holds every mode's vectors.
"""

import numpy as np
from numba import njit

from pocketrec_server.learning.dataset import Array
from pocketrec_server.learning.models.lanes import WIDTH, load, spread, store, total


@njit(cache=True, nogil=True, fastmath=True)  # type: ignore[untyped-decorator]
def cp_epoch(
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
    rates: Array,
) -> None:
    """A missing context is -1. `rates` is float32: step, step of the biases, penalty, context penalty, centre."""
    rate, bias_rate, penalty, context_penalty, centre = rates
    modes, width = contexts.shape[1], p.shape[1]
    before = np.empty((modes, WIDTH), np.float32)
    keep, keep_context = spread(1 - rate * penalty), spread(1 - rate * context_penalty)
    pull = spread(rate * context_penalty * centre)
    for n in range(len(values)):
        u, i = np.uint32(users[n]), np.uint32(items[n])
        products = spread(0)
        for f in range(0, width, WIDTH):
            product = load(p, u, f) * load(q, i, f)
            for m in range(modes):
                if contexts[n, m] >= 0:
                    product = product * load(c, contexts[n, m], f)
            products = products + product
        error = values[n] - user_bias[u] - item_bias[i] - total(products)
        for m in range(modes):
            if contexts[n, m] >= 0:
                error -= context_bias[contexts[n, m]]
        user_bias[u] += bias_rate * (error - penalty * user_bias[u])
        item_bias[i] += bias_rate * (error - penalty * item_bias[i])
        for m in range(modes):
            if contexts[n, m] >= 0:
                context_bias[contexts[n, m]] += bias_rate * (error - penalty * context_bias[contexts[n, m]])
        for f in range(0, width, WIDTH):
            user, item, step = load(p, u, f), load(q, i, f), spread(rate * error)
            # A mode's gradient is the product of the modes before it and of those after it: nothing is divided.
            for m in range(modes):
                if contexts[n, m] >= 0:
                    store(before, m, 0, step)
                    step = step * load(c, contexts[n, m], f)
            store(p, u, f, keep * user + step * item)
            store(q, i, f, keep * item + step * user)
            after = user * item
            for m in range(modes - 1, -1, -1):
                if contexts[n, m] >= 0:
                    vector = load(c, contexts[n, m], f)
                    store(c, contexts[n, m], f, keep_context * vector + pull + load(before, m, 0) * after)
                    after = after * vector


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
    modes, width, cells = len(ranks), q.shape[1], np.prod(ranks)
    factors = len(core) // cells
    # Row m holds the outer product of the first m modes' vectors.
    outer = np.ones((modes + 1, cells), np.float32)
    slope, user_slope, item_slope = np.empty(cells, np.float32), np.empty(factors, np.float32), np.empty_like(q[:1])
    vector_slope = np.empty(c.shape[1], np.float32)
    keep, keep_core = spread(1 - rate * penalty), spread(1 - rate * core_penalty)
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
        for f in range(0, width, WIDTH):
            query = spread(0)
            for cell in range(cells):
                part = spread(0)
                for a in range(factors):
                    part = part + spread(p[u, a]) * load(core, cell * factors + a, f)
                query = query + spread(outer[modes, cell]) * part
            store(item_slope, 0, f, query)
            error -= total(query * load(q, i, f))
        user_slope[:] = 0
        for cell in range(cells):
            slope[cell] = 0
            for a in range(factors):
                row, products = cell * factors + a, spread(0)
                step = spread(rate * error * outer[modes, cell] * p[u, a])
                for f in range(0, width, WIDTH):
                    entry, item = load(core, row, f), load(q, i, f)
                    products = products + entry * item
                    store(core, row, f, keep_core * entry + step * item)
                product = total(products)
                slope[cell] += product * p[u, a]
                user_slope[a] += product * outer[modes, cell]
        user_bias[u] += bias_rate * (error - penalty * user_bias[u])
        item_bias[i] += bias_rate * (error - penalty * item_bias[i])
        for a in range(factors):
            p[u, a] += rate * (error * user_slope[a] - penalty * p[u, a])
        for f in range(0, width, WIDTH):
            store(q, i, f, keep * load(q, i, f) + spread(rate * error) * load(item_slope, 0, f))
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
