"""The summed votes of others, which go into each person's profile."""

from collections.abc import Sequence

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
_BLOCK_USERS = 10_000


class Votes:
    """Four sums over other people, each of what they chose times how much they count for this person.

    - neighbour_votes: the peers of highest cosine.
    - location_trust: the peers who have been to the largest share of this person's items.
    - friends: those whom the person trusts and who share, by the weight of that trust.
    - influence: the same, by how much of their histories the two have in common.

    A vote of peers needs three of them behind it.
    """

    def __init__(self, crowd: Crowd, asked: Array | None = None) -> None:
        """`asked` names the only users who need any."""
        users = crowd.shape[0]
        wanted = np.ones(users, bool) if asked is None else np.isin(np.arange(users), asked)
        chosen = sampled_rows(crowd.affinity.sqrt())
        rarity = np.log1p(users / np.maximum(crowd.named_people, 1))
        unit = unit_rows(with_values(chosen, chosen.data * np.sqrt(rarity[chosen.indices])))
        visited = chosen.sign()
        cosine = _peers(unit, wanted).power(2)
        overlap = _peers(visited, wanted)
        trust = matrix(crowd.trust.user, crowd.trust.trusted, crowd.trust.weight, (users, users))
        trust = with_values(trust, np.maximum(trust.data, 0) * wanted[row_of_entry(trust)])
        influence = with_values(trust, trust.data * (_cosines(unit, trust) + 0.01) ** 2)
        voters = (cosine, MIN_CONTRIBUTORS), (overlap, MIN_CONTRIBUTORS), (trust, 1), (influence, 1)
        self._blocks = [
            _levels([(weights[start : start + _BLOCK_USERS], least) for weights, least in voters], chosen)
            for start in range(0, users, _BLOCK_USERS)
        ]

    def of(self, user: int | None) -> dict[str, Array]:
        items, packed = np.empty(0, np.int32), np.empty(0, np.uint32)
        if user is not None:
            block, row = self._blocks[user // _BLOCK_USERS], user % _BLOCK_USERS
            span = slice(*block.indptr[row : row + 2])
            items, packed = block.indices[span], block.data[span]
        levels = packed.astype("<u4").view(np.uint8).reshape(-1, len(KINDS))
        return {"vote_item": items.astype(np.int32), "vote_level": levels.T.copy()}


def _levels(voters: Sequence[tuple[sparse.csr_array, int]], chosen: sparse.csr_array) -> sparse.csr_array:
    """[users, items]. An entry's four bytes, the lowest first, are the levels of the four kinds."""
    packed = sparse.csr_array((voters[0][0].shape[0], chosen.shape[1]), dtype=np.uint32)
    for byte, (weights, contributors) in enumerate(voters):
        votes = top_products(scaled_rows(weights, weights.sum(axis=1)), chosen, _VOTES, contributors)
        # A byte on a logarithmic scale is precise enough to rank by, and too coarse to take a sum apart.
        votes.data = np.ceil(np.log1p(50 * votes.data) * 32).clip(0, 255).astype(np.uint32) << 8 * byte
        packed += votes
    return packed


def _peers(rows: sparse.csr_array, wanted: Array) -> sparse.csr_array:
    own = sampled_rows(rows, _SAMPLE)
    own = with_values(own, own.data * wanted[row_of_entry(own)])
    return top_products(own, sampled_rows(rows.T.tocsr(), _SAMPLE), _PEERS, skip_diagonal=True)


def _cosines(unit: sparse.csr_array, edges: sparse.csr_array) -> Array:
    """The cosine of the two ends of each edge, a block of edges at a time."""
    first, second, block = row_of_entry(edges), edges.indices, 20_000
    blocks = [
        (unit[first[at : at + block]] * unit[second[at : at + block]]).sum(axis=1) for at in range(0, edges.nnz, block)
    ]
    return np.concatenate([np.empty(0), *blocks])
