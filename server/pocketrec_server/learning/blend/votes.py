"""The summed votes of others, which go into each person's profile."""

import numpy as np
from scipy import sparse

from pocketrec_server.learning.crowd import Crowd
from pocketrec_server.learning.dataset import MIN_CONTRIBUTORS, Array
from pocketrec_server.learning.sparse import (
    matrix,
    row_of_entry,
    sampled_rows,
    scaled_rows,
    top_products,
    unit_rows,
    with_values,
)

KINDS = ("neighbour_votes", "location_trust", "friends", "influence")
_PEERS = 60
_VOTES = 250
#: At most about this many of an item's people, and of a person's items, are looked at to find a person's peers.
_SAMPLE = 400


class Votes:
    """Four sums over other people, each of what they chose times how much they count for this person.

    - neighbour_votes: the peers of highest cosine.
    - location_trust: the peers who have been to the largest share of this person's items.
    - friends: those whom the person trusts and who share, by the weight of that trust.
    - influence: the same, by how much of their histories the two have in common.

    A vote of peers needs three of them behind it.
    """

    def __init__(self, crowd: Crowd) -> None:
        users = crowd.shape[0]
        chosen = sampled_rows(crowd.affinity.sqrt())
        rarity = np.log1p(users / np.maximum(crowd.named_people, 1))
        unit = unit_rows(with_values(chosen, chosen.data * np.sqrt(rarity[chosen.indices])))
        visited = chosen.sign()
        cosine = _peers(unit).power(2)
        overlap = _peers(visited)
        trust = matrix(crowd.trust.user, crowd.trust.trusted, crowd.trust.weight, (users, users))
        trust = with_values(trust, np.maximum(trust.data, 0))
        influence = with_values(trust, trust.data * (_cosines(unit, trust) + 0.01) ** 2)
        self._votes = [
            top_products(scaled_rows(weights, weights.sum(axis=1)), chosen, _VOTES, contributors)
            for weights, contributors in (
                (cosine, MIN_CONTRIBUTORS),
                (overlap, MIN_CONTRIBUTORS),
                (trust, 1),
                (influence, 1),
            )
        ]

    def of(self, user: int | None) -> dict[str, Array]:
        spans = [slice(0) if user is None else slice(*votes.indptr[user : user + 2]) for votes in self._votes]
        items = np.unique(np.concatenate([votes.indices[span] for votes, span in zip(self._votes, spans, strict=True)]))
        values = np.zeros((len(KINDS), len(items)), np.float32)
        for row, votes, span in zip(values, self._votes, spans, strict=True):
            row[np.searchsorted(items, votes.indices[span])] = votes.data[span]
        # A byte on a logarithmic scale is precise enough to rank by, and too coarse to take a sum apart.
        return {"vote_item": items.astype(np.int32), "vote_level": np.ceil(np.log1p(50 * values) * 32).astype(np.uint8)}


def _peers(rows: sparse.csr_array) -> sparse.csr_array:
    return top_products(sampled_rows(rows, _SAMPLE), sampled_rows(rows.T.tocsr(), _SAMPLE), _PEERS, skip_diagonal=True)


def _cosines(unit: sparse.csr_array, edges: sparse.csr_array) -> Array:
    """The cosine of the two ends of each edge, a block of edges at a time."""
    first, second, block = row_of_entry(edges), edges.indices, 20_000
    blocks = [
        (unit[first[at : at + block]] * unit[second[at : at + block]]).sum(axis=1) for at in range(0, edges.nnz, block)
    ]
    return np.concatenate([np.empty(0), *blocks])
