"""A factor model on a device: 8-bit item vectors for everyone, and the person's own vector in their profile."""

from itertools import pairwise

import numpy as np

from pocketrec_server.learning.dataset import MISSING, Array, Dataset
from pocketrec_server.learning.export.arrays import eight_bit, padded_to_catalogue
from pocketrec_server.learning.export.builder import Builder
from pocketrec_server.learning.export.extension import Export
from pocketrec_server.learning.export.value import Value
from pocketrec_server.learning.models.factors import FactorModel
from pocketrec_server.learning.models.tensor import TensorModel
from pocketrec_shared.context import context_token


def export_factors(model: FactorModel, data: Dataset) -> tuple[Export, Export]:
    """The scores of all items, and the ratings of those asked for. They read the same arrays."""
    # An item without events may have a vector all the same, from having been drawn as one that was not chosen.
    vectors, scale = eight_bit(_filled(model.items.vectors) * model.met_items[:, None])
    users = _filled(model.users.vectors)
    ratings = data.events.rating
    low, high = np.fmin.reduce(ratings, initial=np.nan), np.fmax.reduce(ratings, initial=np.nan)
    arrays = {"method_vector": vectors, "method_scale": scale, "method_bias": model.items.bias.astype(np.float32)}
    if isinstance(model, TensorModel):
        arrays |= {
            "method_context_token": _tokens(model, data),
            "method_context_vector": model.context.vectors,
            "method_context_bias": model.context.bias,
        }

    def person(user: int | None) -> dict[str, Array]:
        row = MISSING if user is None else user
        return {"method_user_vector": users[[row]], "method_user_bias": model.users.bias[[row]]}

    def asker(g: Builder, tokens: Value) -> tuple[Value, Value]:
        """For [moments, any] of context tokens, the queries and the offsets. With no context there is one of each."""
        query, offset = g["method_user_vector"], g["method_user_bias"]
        if isinstance(model, TensorModel):
            rows = _context_rows(g, model, tokens)
            query = model.combine(query, [g["method_context_vector"][row] for row in rows])
            offset = sum((g["method_context_bias"][row] for row in rows), offset)
        return query, offset

    def scores(g: Builder) -> Value:
        query, _ = asker(g, g["context_token"].new_axis(0))
        products = g["method_vector"].real().dot(query.reshape(-1))
        return padded_to_catalogue(g, (products * g["method_scale"] + g["method_bias"]) * model.unit)

    def prediction(g: Builder) -> Value:
        (query, offset), item = asker(g, g["asked_token"]), g["asked_item"]
        known = (item >= 0) & (item < len(scale))
        vectors, scales, bias = (g[f"method_{name}"][known.where(item, 0)] for name in ("vector", "scale", "bias"))
        own = (vectors.real() * query).sum(1) * scales + bias
        return ((own * known.real() + offset) * model.unit + model.mean).clip(low, high)

    return Export(arrays, person, scores), Export(arrays, person, prediction)


def _filled(vectors: Array) -> Array:
    """At least one column, since runtimes differ on a product with none."""
    return vectors if vectors.shape[1] else np.zeros((len(vectors), 1), np.float32)


def _tokens(model: TensorModel, data: Dataset) -> Array:
    """The token of each row of the context table, or -1, which matches nothing, where training never met the value."""
    named = list(data.context.items())
    tokens = [
        token
        for name, values in (named[column] for column in model.modes.columns)
        for token in (-1, *(context_token(name, value) for value in values))
    ]
    return np.where(model.modes.frequency > 0, np.array(tokens, np.int64), -1)


def _context_rows(g: Builder, model: TensorModel, tokens: Value) -> list[Value]:
    """For each mode, the row of each moment's value. With no match it is the first, which stands for a missing one."""
    matches = tokens.new_axis().equals(g["method_context_token"]).real().sum(axis=1)
    starts = model.modes.starts.tolist()
    return [matches.span(start, stop, axis=1).argmax(1) + start for start, stop in pairwise(starts)]
