"""Shares out work that lets go of the interpreter's lock. `NUMBA_NUM_THREADS` says among how many threads."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

import numba


def in_threads[Task, Result](work: Callable[[Task], Result], tasks: Iterable[Task]) -> list[Result]:
    """The results, in the order of the tasks."""
    with ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as pool:
        return list(pool.map(work, tasks))


def spans(count: int) -> list[tuple[int, int]]:
    """At least one range of rows, and enough to even out the threads' work. None is too short to be worth a task."""
    size = max(count // (4 * numba.config.NUMBA_NUM_THREADS) + 1, 1000)
    return [(first, min(first + size, count)) for first in range(0, max(count, 1), size)]
