"""What the moment of a query brings to mind: each of the person's events counts by how like it its own moment was."""

import numpy as np

from pocketrec_server.learning.blend.columns import Columns
from pocketrec_server.learning.dataset import NO_TIME
from pocketrec_server.learning.export.builder import Builder
from pocketrec_server.learning.export.distance import in_space
from pocketrec_server.learning.export.history import Own
from pocketrec_server.learning.export.hours import DAY_S
from pocketrec_server.learning.export.limits import Asked
from pocketrec_server.learning.export.value import Value

_KERNELS = ("in_context", "in_same_context", "at_this_hour", "from_here", "from_around")
_HERE_KM, _AROUND_KM = 0.03, 1.5

#: The tables below have a row for each step of the week, and a last one for an unknown time.
_STEP_S = 900
_DAYS = np.arange(_STEP_S / 2, 7 * DAY_S, _STEP_S) / DAY_S
# 1970 began on a Thursday.
_WEEKEND = (_DAYS + 3) % 7 >= 5
#: It is matched like one more context value.
_KIND_OF_DAY = np.append(_WEEKEND + 1, 0)[:, None]
#: With one of them times `_TURN`, the product of two rows is the logarithm of how alike the times are: 0 for
#: equal ones, down to -8 by the hours between them, 1.2 less for another kind of day, and far lower for no time.
_CLOCK = np.vstack(
    [
        np.column_stack(
            [
                2 * np.sin(_DAYS % 1 * 2 * np.pi),
                2 * np.cos(_DAYS % 1 * 2 * np.pi),
                np.where(_WEEKEND, 1, -1) * 0.6**0.5,
                np.full(len(_DAYS), 4.6**0.5),
            ]
        ),
        [0, 0, 0, 20],
    ]
).astype(np.float32)
_TURN = np.array([1, 1, 1, -1], np.float32)


def _step(timed: Value, local_s: Value) -> Value:
    return timed.where(local_s % (7 * DAY_S) / _STEP_S, -1)


def memories(g: Builder, own: Own, weight: Value) -> dict[str, Value]:
    """The events as `Recall` reads them, each with its `weight`."""
    time_s = own.events("time_s", NO_TIME)
    step = _step(time_s > NO_TIME, time_s + own.events("offset_s").whole())
    tokens = g.concat([g["history_context"].op("Pad", [0, 0, 1, 0]), g.constant(_KIND_OF_DAY)[step]], 1).transposed()
    clock = g.constant(_CLOCK.T).pick_columns(step, _CLOCK.shape[1])
    return {
        "event_slot": own.slot.new_axis(),
        # A value that is missing must not match one that is missing from the query.
        "event_context": tokens - tokens.equals(0).whole(),
        "event_facts": g.concat([weight.new_axis(0), clock]),
        "event_point": in_space(own.events("lat", np.nan), own.events("lon", np.nan)),
    }


class Recall:
    """It sums the events by each kernel, and by whether they agree in each context name and in the kind of day."""

    def __init__(self, asked: Asked, located: Value) -> None:
        g = asked.g
        weight, event_clock = g["event_facts"].split(1, _CLOCK.shape[1])
        step = _step(g["has_time"], g["time_s"] + g["utc_offset_s"])
        tokens = g.concat([g["context_own"], g.constant(_KIND_OF_DAY)[step]])
        agrees = g["event_context"].equals(tokens.new_axis()).real()
        self._importance = g.concat([g["context_weight"] * (g["context_own"] > 0).real(), [0]]).new_axis(0)
        mismatch = (self._importance * [[1], [3]]) @ (agrees - 1)
        gaps = g["event_point"] - asked.here
        kernels = [
            mismatch.exp() * self._importance.sum().op("Sign"),
            (g.constant(_CLOCK * _TURN)[step.reshape(1)] @ event_clock).exp(),
            located / g.constant([[_HERE_KM**-2] * 3, [_AROUND_KM**-2] * 3]).times_plus(gaps * gaps, 1),
        ]
        per_event = g.concat([*kernels, agrees]) * weight
        empty = g.full(g.concat([g["own_item"].size(), per_event.size()]), 0)
        self._sums = empty.op("ScatterND", g["event_slot"], per_event.transposed(), reduction="add")
        totals = per_event.sum(1, keep=True)
        self._like_totals = totals.span(0, len(_KERNELS))
        self._usual_share = (totals.span(len(_KERNELS)) + 0.5) / (weight.sum() + 1)

    def likeness(self, slots: Value) -> Columns:
        sums = self._sums[slots].transposed().span(0, len(_KERNELS))
        return Columns(_KERNELS, sums * (3 + 20 / (self._like_totals + 1)))

    def familiarity(self) -> Value:
        """[2, 1]: how much the person has done around here, and in a context like this."""
        return self._like_totals[[_KERNELS.index("from_around"), _KERNELS.index("in_context")]]

    def shares(self, slots: Value, occasions: Value) -> Value:
        """[context names + 1, items]: the share of each item's events that agree with now."""
        agreeing = self._sums[slots].transposed().span(len(_KERNELS))
        return (agreeing + 2 * self._usual_share) / (occasions + 2)

    def context_lift(self, shares: Value) -> Value:
        """[1, items]: how much more often each is chosen in this context than the person's others are."""
        return self._importance @ (shares / self._usual_share).log()

    def usual_context(self, shares: Value) -> Value:
        """[items, context names + 1]: whether the item is mostly chosen as now, and more so than the others."""
        return (shares > (self._usual_share * 1.1).at_least(0.6)).transposed()
