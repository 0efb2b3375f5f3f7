"""What the moment of a query brings to mind: each of the person's events counts by how like it its own moment was."""

from pocketrec_server.learning.blend.columns import Columns
from pocketrec_server.learning.blend.fold_in import clock
from pocketrec_server.learning.export.distance import squared_km
from pocketrec_server.learning.export.limits import Asked
from pocketrec_server.learning.export.value import Value

_KERNELS = ("in_context", "in_same_context", "at_this_hour", "from_here", "from_around")
_HERE_KM, _AROUND_KM = 0.03, 1.5


class Recall:
    """Its sums have a row for each kernel, then for each context name, and last for the kind of day."""

    def __init__(self, asked: Asked, located: Value) -> None:
        g = self._g = asked.g
        weight, event_clock = g["event_facts"].split(1, 3)
        stated = g["context_own"] > 0
        clocks = event_clock * (clock((g["time_s"] + g["utc_offset_s"]).reshape(1)) * g["has_time"].real())
        same_kind_of_day = clocks.span(2)
        same_value = g["event_context"].equals(stated.where(g["context_own"], -1).new_axis()).real()
        agrees = g.concat([same_value, same_kind_of_day.relu()])
        self._importance = g.concat([g["context_weight"] * stated.real(), [0]]).new_axis(0)
        mismatch = self._importance @ (agrees - 1)
        kernels = [
            (mismatch * [[1], [3]]).exp() * (self._importance.sum() > 0).real(),
            (clocks.like([[4.0, 4.0, 0.6]]) @ clocks - 4.6).exp() * same_kind_of_day.op("Abs"),
            located / (squared_km(g["event_point"] - asked.here) * [[_HERE_KM**-2], [_AROUND_KM**-2]] + 1),
        ]
        per_event = g.concat([*kernels, agrees]) * weight
        empty = g.full(g.concat([per_event.size(), g["own_item"].size()]), 0)
        slots = g["event_slot"].op("Expand", per_event.shape())
        self._sums = empty.op("ScatterElements", slots, per_event, axis=1, reduction="add")
        totals = per_event.sum(1, keep=True)
        self._like_totals = totals.span(0, len(_KERNELS))
        self._usual_share = (totals.span(len(_KERNELS)) + 0.5) / (weight.sum() + 1)

    def likeness(self, slots: Value) -> Columns:
        sums = self._sums.take(slots, 1).span(0, len(_KERNELS))
        return Columns(_KERNELS, sums * (3 + 20 / (self._like_totals + 1)))

    def familiarity(self) -> Value:
        """How much the person has done around here, and in a context like this."""
        return self._like_totals[[_KERNELS.index("from_around"), _KERNELS.index("in_context")]].reshape(-1).log1p()

    def _shares(self, slots: Value) -> Value:
        """[context names + 1, items]: the share of each item's events that agree with now."""
        agreeing = self._sums.take(slots, 1).span(len(_KERNELS))
        return (agreeing + 2 * self._usual_share) / (self._g["own_occasions"][slots] + 2)

    def context_lift(self, slots: Value) -> Value:
        """How much more often each item is chosen in this context than the person's others are."""
        return (self._importance @ (self._shares(slots) / self._usual_share).log()).reshape(-1)

    def usual_context(self, slots: Value, rows: Value) -> Value:
        """[rows, context names + 1]: whether the item is mostly chosen as now, and more so than the others."""
        return (self._shares(slots).take(rows, 1) > (self._usual_share * 1.1).at_least(0.6)).transposed()
