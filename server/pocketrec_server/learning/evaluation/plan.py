"""What an evaluation is to do."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

from pocketrec_shared.errors import PocketRecError

SPLITS = ("time", "k-fold", "leave-one-out", "cold-users")
SIGNALS = ("context", "trust", "tags")
MAX_K = 1000
MAX_FOLDS = 100
Task = Literal["rating", "ranking"]


class EvaluationError(PocketRecError):
    """An evaluation that cannot be done as it was asked for, or on this data."""


@dataclass(frozen=True)
class Plan:
    """Whatever is None is decided from the data, and the report says how."""

    #: One of `SPLITS`. By default "time" where most events have one, and otherwise "k-fold".
    split: str | None = None
    #: By default 5 for "k-fold" and 1 for the others. "time" has only one.
    folds: int | None = None
    #: The share of the events ("time") or of the users ("cold-users") that is held out.
    test_share: float = 0.2
    #: How many of a cold user's first events stay in training.
    given: int = 2
    #: By default lists are judged, and on rating data predictions too.
    task: Task | None = None
    #: The lengths of list to judge. Models are tuned and compared at the first.
    k: Sequence[int] = (10,)
    #: The least rating that makes an item relevant. By default three quarters up the scale: 4 on 1 to 5.
    threshold: float | None = None
    #: Whether a list may hold items that the person knows.
    repeats: bool | None = None
    #: One list for each user, "context" and position, or one for each "user" in no context.
    per: Literal["context", "user"] = "context"
    #: Beyond this many lists in a fold, a random sample of them is judged.
    max_lists: int = 20_000
    #: Signals to take away, and to shuffle, in further runs of the models that read them.
    remove: Sequence[str] = ()
    shuffle: Sequence[str] = ()
    #: How many settings each model may try on validation data, its defaults among them.
    tune: int = 1
    #: What to tune and compare on. By default RMSE where it is measured, and otherwise NDCG.
    metric: str | None = None
    #: Whether to build each model's release, to measure its size.
    release_size: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        for name in "k", "remove", "shuffle":  # One value may be given without a list round it.
            given = getattr(self, name)
            object.__setattr__(self, name, tuple(dict.fromkeys([given] if isinstance(given, int | str) else given)))
        choices: dict[str, tuple[Sequence[Any], Sequence[Any]]] = {
            "split": ([self.split], (None, *SPLITS)),
            "task": ([self.task], (None, *get_args(Task))),
            "per": ([self.per], ("context", "user")),
            "remove": (self.remove, SIGNALS),
            "shuffle": (self.shuffle, SIGNALS),
        }
        for name, (values, known) in choices.items():
            if any(value not in known for value in values):
                raise EvaluationError(f"{name} takes {', '.join(filter(None, known))}, not {getattr(self, name)!r}")
        least_folds = 2 if self.split in (None, "k-fold") else 1
        rules = {
            "test_share must be between 0 and 1": 0 < self.test_share < 1,
            f"k must be from 1 to {MAX_K}": len(self.k) > 0 and all(1 <= k <= MAX_K for k in self.k),
            f"folds must be from {least_folds} to {MAX_FOLDS}": self.folds is None
            or least_folds <= self.folds <= MAX_FOLDS,
            "a split by time has one fold": self.split != "time" or self.folds in (None, 1),
            "tune and max_lists must be 1 or more": min(self.tune, self.max_lists) >= 1,
            "given and seed must be 0 or more": min(self.given, self.seed) >= 0,
        }
        for message, holds in rules.items():
            if not holds:
                raise EvaluationError(message)
