"""The average of many draws of a factorisation, as one factorisation."""

import numpy as np

from pocketrec_server.learning.dataset import Array

_DRAWS_PER_MERGE = 6


class Average:
    """Draws are rotated freely, so their vectors cannot be averaged, only their products.

    The sum of those is kept as a truncated singular value decomposition, which never forms users x items.
    """

    def __init__(self, rank: int, user_counts: Array, item_counts: Array) -> None:
        self._rank = rank
        # Precision is spent where the ratings are.
        self._user_weight, self._item_weight = (
            (counts + 1).astype(np.float32)[:, None] ** 0.25 for counts in (user_counts, item_counts)
        )
        self._users: list[Array] = []
        self._items: list[Array] = []
        self._user_bias, self._item_bias = np.zeros(len(user_counts)), np.zeros(len(item_counts))
        self._draws = 0

    def add(self, users: Array, items: Array) -> None:
        """One draw. Each vector has its bias first."""
        self._draws += 1
        self._user_bias += users[:, 0]
        self._item_bias += items[:, 0]
        self._users.append(users[:, 1:] * self._user_weight)
        self._items.append(items[:, 1:] * self._item_weight)
        if len(self._users) > _DRAWS_PER_MERGE:
            self._merge(2 * self._rank)

    def result(self) -> tuple[Array, Array]:
        """The users and the items, each with its bias first."""
        self._merge(self._rank)
        users, items = self._users[0] / self._user_weight, self._items[0] / self._item_weight
        return (
            np.column_stack([self._user_bias / self._draws, users / self._draws**0.5]).astype(np.float32),
            np.column_stack([self._item_bias / self._draws, items / self._draws**0.5]).astype(np.float32),
        )

    def _merge(self, rank: int) -> None:
        users, items = np.hstack(self._users), np.hstack(self._items)
        user_root, item_root = (_gram_root(side) for side in (users, items))
        core = user_root.T @ item_root
        squares, right = (part[..., : -rank - 1 : -1] for part in np.linalg.eigh(core.T @ core))
        singular = np.sqrt(squares[squares > 1e-8 * squares[0]])
        right = right[:, : len(singular)] / np.sqrt(singular)
        self._users = [users @ (item_root @ right).astype(np.float32)]
        self._items = [items @ (user_root @ (core @ right) / singular).astype(np.float32)]


def _gram_root(side: Array) -> Array:
    side = side.astype(np.float64)  # Thousands of equal rows, as of unrated items, add up wrongly in 32 bits.
    gram = side.T @ side
    return np.linalg.cholesky(gram + np.eye(len(gram)) * (1e-6 * np.trace(gram) + 1e-20))
