"""Random effects: an offset for each group of ratings, such as one person's with one companion or in one hour."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy import sparse

from pocketrec_server.learning.dataset import NO_TIME, Array
from pocketrec_server.learning.ratings.observed import Observed
from pocketrec_shared.context import clock_context

#: Ratings that a person gives together are alike: in one form, one sitting, one hour, one week.
TIME_SPANS_S = (1, 120, 3600, 7 * 86400)
#: Columns of `own_keys`.
ITEM, FIRST_SPAN, FIRST_CONTEXT = 0, 1, 1 + len(TIME_SPANS_S)
#: In units of the ratings' variance.
USUAL_VARIANCE = 0.02
_PRIOR_RATE = 10
#: A variance is judged on about this many groups at most.
_JUDGED_GROUPS = 10_000
_STREAMS = 4
#: Below this share of ratings that join an earlier one's group, an effect cannot be told from noise.
_REPEATS_SHARE = 0.02


def own_keys(seen: Observed, rows: slice) -> Array:
    """[ratings, columns]: what two of a person's ratings can have in common. The graph makes the same."""
    spans = (seen.time_s[rows, None] - NO_TIME) // TIME_SPANS_S
    return np.column_stack([seen.item[rows], spans, seen.context[rows]])


@dataclass
class Effect:
    """Rating `r` gains the offset of `group[r]`. Offsets have the prior `N(0, variance)`."""

    group: Array
    #: A rating of each group.
    example: Array
    variance: float = USUAL_VARIANCE

    def __post_init__(self) -> None:
        self._draw = np.zeros(len(self.example), np.float32)
        #: The mean of the distribution that the latest offsets came from.
        self.mean = np.zeros_like(self._draw)

    def draw(self, residual: Array, weight: Array, stretch: Array, random: np.random.Generator) -> None:
        """A Metropolis step for the variance with the offsets integrated out, then the offsets.

        `stretch` multiplies each group's prior variance. `residual` is kept up to date.
        """
        noise = random.standard_normal(len(self._draw), np.float32)
        proposed = self.variance * np.exp(0.4 * random.standard_normal())
        variances = self.variance, proposed, np.log1p(-random.random())
        self.variance = _draw_offsets(self.group, residual, weight, stretch, *variances, noise, self._draw, self.mean)


def grouped_by(*columns: Array) -> Effect:
    group = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        column = column - column.min()
        if int(group.max() + 1) * int(column.max() + 1) >= 2**63:
            group, column = (np.unique(wide, return_inverse=True)[1] for wide in (group, column))
        group = group * (int(column.max()) + 1) + column
    _, example, group = np.unique(group, return_index=True, return_inverse=True)
    return Effect(group.astype(np.uint32), example.astype(np.int32))


def own_effects(seen: Observed) -> dict[tuple[int, ...], Effect]:
    """The effects within one person, by the columns of `own_keys` in which the ratings of a group agree."""
    keys = own_keys(seen, slice(None))
    contexts = range(FIRST_CONTEXT, keys.shape[1])
    clock = clock_context(0, 0)
    situation = tuple(column for column, name in zip(contexts, seen.context_names, strict=True) if name not in clock)
    wanted: list[tuple[int, ...]] = [(ITEM,), *((column,) for column in contexts)]
    if (seen.time_s != NO_TIME).any():
        wanted += [(column,) for column in range(FIRST_SPAN, FIRST_CONTEXT)]
    if situation:
        wanted += [situation, (ITEM, *situation)]
    effects = ((columns, grouped_by(seen.user, *keys[:, columns].T)) for columns in dict.fromkeys(wanted))
    return {columns: effect for columns, effect in effects if has_repeats(effect) or columns == (ITEM,)}


def has_repeats(effect: Effect) -> bool:
    return len(effect.example) < (1 - _REPEATS_SHARE) * len(effect.group)


class SharedEffects:
    """What a context value does to all items, to a category and to one item: the cells of one sparse table.

    Its columns are context codes. Its rows are the items, then the categories, then one for all.
    """

    def __init__(self, seen: Observed, category: Array) -> None:
        self._seen = seen
        n_items = seen.unknown + 1
        everything = n_items + category.max() + 1
        #: [items, 3]: the rows that count for each.
        self.rows_of_item = np.column_stack([np.arange(n_items), n_items + category, np.full(n_items, everything)])
        self._cells = [
            (rows, codes)
            for rows in self.rows_of_item.T
            for codes in seen.context.T
            if np.ptp(rows) or rows[0] == everything
        ]
        self.effects = [grouped_by(rows[seen.item], codes) for rows, codes in self._cells]

    def table(self, offsets: list[Array], least: float) -> tuple[sparse.csr_array, Array]:
        """The cells that may ship and are not below `least`, and what they add to each rating."""
        seen = self._seen
        table = sparse.csr_array((self.rows_of_item.max() + 1, seen.n_codes), dtype=np.float32)
        added = np.zeros(len(seen.value), np.float32)
        for effect, offset, (rows, codes) in zip(self.effects, offsets, self._cells, strict=True):
            kept = seen.public(effect.group, len(offset)) & (np.abs(offset) >= least)
            example = effect.example[kept]
            table += sparse.csr_array((offset[kept], (rows[seen.item[example]], codes[example])), shape=table.shape)
            added += (offset * kept)[effect.group]
        return table, added


@njit(cache=True, fastmath=True, nogil=True, error_model="numpy")  # type: ignore[untyped-decorator]
def _draw_offsets(
    group: Array,
    residual: Array,
    weight: Array,
    stretch: Array,
    variance: float,
    proposed: float,
    log_uniform: float,
    noise: Array,
    draw: Array,
    mean: Array,
) -> float:
    precision, pull = np.zeros(len(draw), np.float32), np.zeros(len(draw), np.float32)
    # Neighbouring ratings are mostly of one group, and would wait for each other's sums. Distant ones do not.
    stride = len(group) // _STREAMS
    for first in range(stride):
        for stream in range(_STREAMS):
            rating = np.uint64(first + stream * stride)
            g, counts, rest = group[rating], weight[rating], residual[rating]
            precision[g] += counts
            pull[g] += counts * rest
    for each in range(_STREAMS * stride, len(group)):
        precision[group[each]] += weight[each]
        pull[group[each]] += weight[each] * residual[each]
    for g in range(len(draw)):
        pull[g] += precision[g] * draw[g]

    gain, ratio = 0.5 * np.log(proposed / variance) - _PRIOR_RATE * (proposed - variance), 1.0
    for g in range(0, len(draw), 1 + len(draw) // _JUDGED_GROUPS):
        new, old = 1 + precision[g] * proposed * stretch[g], 1 + precision[g] * variance * stretch[g]
        gain += 0.5 * pull[g] * pull[g] * stretch[g] * (proposed / new - variance / old)
        ratio *= new / old
        if not 1e-100 < ratio < 1e100:  # One logarithm serves many groups.
            gain, ratio = gain - 0.5 * np.log(ratio), 1.0
    if log_uniform < gain - 0.5 * np.log(ratio):
        variance = proposed

    change = np.zeros(len(draw), np.float32)
    for g in range(len(draw)):
        prior = np.float32(variance) * stretch[g]
        spread = prior / (precision[g] * prior + np.float32(1))
        mean[g] = pull[g] * spread
        change[g] = mean[g] + noise[g] * np.sqrt(spread) - draw[g]
        draw[g] += change[g]
    for each in range(len(group)):
        residual[each] -= change[group[each]]
    return variance
