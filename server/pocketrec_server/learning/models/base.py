"""What a model is: a class with `fit`, and with `scores` to rank items, `predict` to guess ratings, or both."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from pocketrec_server.learning.dataset import MISSING, NO_TIME, Array, Dataset, Events
from pocketrec_shared.errors import PocketRecError, TrainingError

Signal = Literal["context", "trust", "tags"]
MAX_FACTORS = 1024


class ModelError(PocketRecError):
    """A model that does not exist, or a setting that it cannot take."""


@dataclass(frozen=True)
class Cases:
    """Who asks, and at what moment: the columns of `Events` that do not give the answer away.

    A user is an index into `Dataset.users`, with or without training events, or `MISSING` for a stranger.
    """

    user: Array
    #: [cases, context names]: an index into that name's values, or `MISSING`.
    context: Array
    time_s: Array
    utc_offset_s: Array
    lat: Array
    lon: Array

    @classmethod
    def of(cls, events: Events) -> Self:
        return cls(events.user, events.context, events.time_s, events.utc_offset_s, events.lat, events.lon)

    @classmethod
    def of_users(cls, users: Sequence[int] | Array, data: Dataset) -> Self:
        """These people, at no time or place and in no context."""
        size = len(users)
        context = np.full((size, len(data.context)), MISSING, np.int32)
        nowhere = np.full(size, np.nan)
        return cls(
            np.array(users, np.int32), context, np.full(size, NO_TIME), np.zeros(size, np.int32), nowhere, nowhere
        )

    def __len__(self) -> int:
        return len(self.user)

    def take(self, rows: Array | slice) -> Self:
        return type(self)(**{name: column[rows] for name, column in vars(self).items()})

    def by_user(self) -> Iterator[tuple[int, Array]]:
        """Each user, with the rows of their cases."""
        order = np.argsort(self.user, kind="stable")
        users, firsts = np.unique(self.user[order], return_index=True)
        return zip(users.tolist(), np.split(order, firsts)[1:], strict=True)


class Predictions(NamedTuple):
    """A rating for each pair, not yet clipped to the scale. `covered` is False where it is only a fallback."""

    values: Array
    covered: Array

    @classmethod
    def of(cls, answer: Predictions | Array) -> Predictions:
        """What `Model.predict` gave. A bare array has no fallbacks."""
        return answer if isinstance(answer, Predictions) else cls(np.asarray(answer), np.ones(np.shape(answer), bool))


@dataclass(frozen=True)
class Settings:
    """The base of every model's settings. Numbers are never negative, and some are held tighter by their name."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, int | float):
                least = 1 if name.endswith(("factors", "epochs", "neighbours")) else 0
                most = 1 if name.endswith("share") else MAX_FACTORS if name.endswith("factors") else 10**6
                if not least <= value <= most:
                    raise ModelError(f"{name} must be from {least} to {most:,}, not {value}")


class Model:
    """Keywords change the class's `settings`: `MatrixFactorisation(factors=20, seed=1)`."""

    #: A frozen dataclass that holds the defaults.
    settings: Any = Settings()
    #: For each setting, the values that tuning may try.
    grid: ClassVar[Mapping[str, Sequence[Any]]] = {}
    #: What the model reads beyond who chose or rated what. An evaluation can remove or shuffle each.
    signals: tuple[Signal, ...] = ()
    #: What its score counts as on a device: "taste", "similar", "people" or "habit".
    criterion = "taste"
    #: Whether a person's scores draw on no history but their own, so that their sensed visits may count in a release.
    solitary = False
    seed = 0
    #: The settings that were given, which tuning leaves alone.
    stated: frozenset[str] = frozenset()
    #: Whether lists may hold items that the person knows, where the caller has decided. Set before `fit`.
    repeats: bool | None = None
    #: The fewest people whom a vote or a similarity may rest on. Shipping raises it before it calls `fit`.
    min_people = 1
    #: The signal that an evaluation has removed on purpose, and whose absence is therefore no mistake.
    removed: Signal | None = None

    def __init__(self, seed: int = 0, **changes: Any) -> None:
        names = asdict(self.settings)
        for name in changes.keys() - names:
            raise ModelError(f"{type(self).__name__} has no setting {name!r}: it has {', '.join(names) or 'none'}")
        self.seed, self.stated = seed, frozenset(changes)
        self.settings = replace(self.settings, **changes)

    def fit(self, data: Dataset) -> None:
        """Learn from `data`, which must be left unchanged. Raises `TrainingError` if it will not do."""
        raise NotImplementedError

    def scores(self, cases: Cases) -> Array:
        """[cases, items]: the higher, the better. Known items are scored too; the caller leaves them out."""
        raise NotImplementedError

    def predict(self, cases: Cases, items: Array) -> Predictions | Array:
        """The rating that each case would give to its item."""
        raise NotImplementedError

    def top(self, cases: Cases, k: int, allowed: Array) -> Array:
        """[cases, k]: the best items among `allowed` [cases, items], padded with `MISSING`.

        Only for a model whose lists are more than its `scores` in order.
        """
        raise NotImplementedError

    def serves(self, cases: Cases) -> Array:
        """For each case, whether its list is the model's own work and no fallback."""
        return np.ones(len(cases), bool)

    def has(self, method: str) -> bool:
        """Whether the model has its own `scores`, `predict` or `top`."""
        return getattr(type(self), method) is not getattr(Model, method)

    def require(self, signal: Signal, rows: int) -> None:
        """Refuse to pass for a trust or tag model with none to learn from."""
        if not rows and signal != self.removed:
            raise TrainingError(f"{type(self).__name__} needs {signal}, and the data has none")

    def fit_within(self, whole: Model, data: Dataset) -> Self:
        """Fit as a part of another model, under the terms that its caller set."""
        self.seed, self.repeats, self.min_people, self.removed = (
            whole.seed,
            whole.repeats,
            whole.min_people,
            whole.removed,
        )
        self.fit(data)
        return self
