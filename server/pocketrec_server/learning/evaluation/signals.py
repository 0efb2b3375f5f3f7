"""Taking a signal away, or shuffling it, to see whether a model gains from it."""

from dataclasses import dataclass, replace

import numpy as np

from pocketrec_server.learning.dataset import MISSING, Dataset
from pocketrec_server.learning.models.base import Cases, Signal


def has_signal(data: Dataset, signal: Signal) -> bool:
    if signal == "context":
        return bool((data.events.context != MISSING).any())
    return len(data.trust) > 0 if signal == "trust" else len(data.tags) > 0 or any(item.tags for item in data.items)


@dataclass(frozen=True)
class Change:
    """Shuffling keeps the amount of data and breaks its meaning: everyone still trusts as many people, but others."""

    signal: Signal
    shuffled: bool

    def __str__(self) -> str:
        return f"{self.signal} {'shuffled' if self.shuffled else 'removed'}"

    def dataset(self, data: Dataset, rng: np.random.Generator) -> Dataset:
        if self.signal == "context":
            # One stated value everywhere, since a missing one would be filled in again from the clock.
            values = data.context if self.shuffled else dict.fromkeys(data.context, ("any",))
            context = self.cases(Cases.of(data.events), rng).context
            return replace(data, events=replace(data.events, context=context), context=values)
        if self.signal == "trust":
            trust = replace(data.trust, trusted=rng.permutation(data.trust.trusted))
            return replace(data, trust=trust.take(np.full(len(trust), self.shuffled)))
        tags = replace(data.tags, tag=rng.permutation(data.tags.tag))
        others = (data.items[other].tags if self.shuffled else () for other in rng.permutation(len(data.items)))
        items = [replace(item, tags=labels) for item, labels in zip(data.items, others, strict=True)]
        return replace(data, tags=tags.take(np.full(len(tags), self.shuffled)), items=items)

    def cases(self, cases: Cases, rng: np.random.Generator) -> Cases:
        if self.signal != "context":
            return cases
        return replace(cases, context=rng.permutation(cases.context) if self.shuffled else np.zeros_like(cases.context))
