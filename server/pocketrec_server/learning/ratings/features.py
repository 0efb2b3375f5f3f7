"""What is known of users and items apart from the values of their ratings. It sets the means of their priors."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from pocketrec_server.learning.dataset import MIN_CONTRIBUTORS, MISSING, Array, Dataset
from pocketrec_server.learning.models.feedback import table
from pocketrec_server.learning.ratings.observed import Observed
from pocketrec_shared.actions import Action

#: Each block is cut down to this many principal directions, which keeps its regression small and dense.
DIRECTIONS = 48
_POWER_ITERATIONS = 2
_COUNT_WEIGHT = 0.3


class Features(NamedTuple):
    #: Each is [rows, features].
    blocks: list[Array]
    #: The rows that the prior is learned from.
    teaching: Array


def features_of(
    data: Dataset, seen: Observed, public_items: Array, random: np.random.Generator
) -> tuple[Features, Features]:
    """Those of the users, and those of the items.

    Users have what they chose, whom they trust and the tags they use; items have who chose them, and their tags.
    Who chose an item that is not public plays no part, so its features are those of an item that nobody chose.
    """
    n_users, n_items = seen.anonymous + 1, seen.unknown + 1
    events, trust, tags = data.events, data.trust, data.tags
    counted = (events.action != Action.VISIT) & public_items[events.item]
    chose = table(events.user[counted], events.item[counted], (n_users, n_items))
    named = seen.user != seen.anonymous
    rated = table(seen.user[named], seen.item[named], (n_users, n_items))
    ratings_by, ratings_of = np.diff(rated.indptr), np.bincount(rated.indices, minlength=n_items)

    trusted = trust.weight > 0
    trusts = table(trust.user[trusted], trust.trusted[trusted], (n_users, n_users))
    uses = table(tags.user, tags.tag, (n_users, len(data.tag_names)))
    raters = (ratings_by > 0).astype(np.float32)
    of_users = [chose, *(block[:, raters @ block >= MIN_CONTRIBUTORS] for block in (trusts, uses))]

    tagged = _item_tags(data)
    raters_of_tag = np.bincount((rated @ tagged).indices, minlength=tagged.shape[1])
    of_items = [chose.T.tocsr(), tagged[:, raters_of_tag >= MIN_CONTRIBUTORS]]

    # Rare items with the same tags have the same features. They teach the prior only if together they are public.
    alike = np.unique(
        of_items[1].astype(np.int64) @ random.integers(2**40, size=of_items[1].shape[1]), return_inverse=True
    )[1]
    kind = np.where(public_items, MISSING, alike)
    teaching_items = (ratings_of > 0) & (public_items | seen.public(kind[seen.item], n_items)[alike])
    fame = np.log1p(np.where(public_items, ratings_of, 1))
    return (
        _features([np.log1p(ratings_by)], of_users, ratings_by > 0, random),
        _features([fame, public_items], of_items, teaching_items, random),
    )


def _features(
    numbers: list[Array], blocks: list[sparse.csr_array], teaching: Array, random: np.random.Generator
) -> Features:
    if not teaching.any():
        return Features([], teaching)
    directions = [_directions(block, random) for block in blocks if block.nnz]
    return Features([_standard(numbers, teaching), *directions], teaching)


def _item_tags(data: Dataset) -> sparse.csr_array:
    """[items + 1, tags]: the catalogue's tags and categories, and the tags that enough people gave an item."""
    number = {name: tag for tag, name in enumerate(data.tag_names)}
    listed = [
        (index, number.setdefault(name, len(number)))
        for index, item in enumerate(data.items)
        for name in (*item.tags, item.category)
        if name
    ]
    given = np.unique(np.column_stack([data.tags.item, data.tags.tag, data.tags.user]), axis=0)
    pairs, people = np.unique(given[given[:, 2] != MISSING, :2], axis=0, return_counts=True)
    item, tag = np.concatenate([np.array(listed, np.int32).reshape(-1, 2), pairs[people >= MIN_CONTRIBUTORS]]).T
    shown = ~np.array([entry.withheld for entry in data.items])[item]
    return table(item[shown], tag[shown], (len(data.items) + 1, len(number)))


def _standard(columns: list[Array], rows: Array) -> Array:
    """Held within the range of `rows`, outside which the regression knows nothing."""
    block = np.column_stack(columns).astype(np.float32)
    block = block.clip(block[rows].min(axis=0), block[rows].max(axis=0))
    spread = block[rows].std(axis=0)
    return np.asarray((block - block[rows].mean(axis=0)) * _COUNT_WEIGHT / np.maximum(spread, 0.1))


def _directions(block: sparse.csr_array, random: np.random.Generator) -> Array:
    """Rows of unit length, projected on their leading directions by subspace iteration. An empty row is average."""
    sizes = np.diff(block.indptr)
    block = sparse.diags_array(np.maximum(sizes, 1).astype(np.float32) ** -0.5) @ block
    basis = random.standard_normal((block.shape[1], min(DIRECTIONS, block.shape[1])), np.float32)
    for _ in range(_POWER_ITERATIONS + 1):
        basis = np.linalg.qr(block.T @ (block @ basis)).Q
    projected = block @ basis
    projected[sizes > 0] -= projected[sizes > 0].mean(axis=0)
    return np.asarray(projected)
