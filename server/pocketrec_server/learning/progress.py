"""How long work tells where it is."""

from collections.abc import Callable

#: Hears of a step in words, and of the share that is done.
Progress = Callable[[str, float], None]


def within(progress: Progress, start: float, end: float) -> Progress:
    """For a part of the work that takes it from the share `start` to `end`."""
    return lambda step, share: progress(step, start + share * (end - start))
