"""A part as its difference from an earlier one.

Each array is predicted from the earlier array of its name, in stretches that may have moved, and the delta holds what
the prediction misses. That is nearly all zeros, which compress to almost nothing.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pocketrec_shared.errors import ReleaseError
from pocketrec_shared.release.part import Part, digest

Words = NDArray[Any]
#: A stretch is found again by this many words. A power of two.
_WINDOW = 16
_FEW_MISSED = 200
_COARSE = 128
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def make_delta(old: Part, new: Part) -> bytes:
    layout = {}
    arrays: dict[str, Words] = {}
    for name, array in new.arrays.items():
        before, after = _words(old, name, array.dtype.name), _words(new, name, array.dtype.name)
        # Offsets that have all moved by the same amount are still alike in their steps.
        stepwise = array.dtype.kind == "i" and array.size > 1 and bool(np.mean(np.diff(array.ravel()) >= 0) > 0.9)
        layout[name] = [array.dtype.name, array.shape, stepwise]
        if not np.array_equal(before, after):
            if stepwise:
                before, after = _steps(before), _steps(after)
            best = min(_attempts(before, after), key=lambda found: len(Part(new.kind, {}, found).shipped()))
            arrays |= {f"{name}/{role}": words for role, words in best.items()}
    return Part(new.kind, {"meta": new.meta, "layout": layout, "plain": digest(new.plain())}, arrays).shipped()


def apply_delta(old: Part, delta: bytes) -> Part:
    """Raises `ReleaseError` unless the result has the hash of the part that the delta was made from."""
    patch, arrays = Part.from_shipped(delta), {}
    try:
        for name, (dtype, shape, stepwise) in patch.meta["layout"].items():
            words = _words(old, name, dtype)
            if (missed := patch.arrays.get(f"{name}/missed")) is not None:
                before = _steps(words) if stepwise else words
                words = _predicted(before, patch.arrays[f"{name}/stretches"], len(missed))
                renumbered = patch.arrays.get(f"{name}/renumbered")
                words = words + missed + (0 if renumbered is None else renumbered[words])
                words = np.cumsum(words, dtype=words.dtype) if stepwise else words
            arrays[name] = words.view(dtype).reshape(shape)
        new = Part(patch.kind, patch.meta["meta"], arrays)
        if digest(new.plain()) == patch.meta["plain"]:
            return new
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise ReleaseError(f"the update does not fit the {old.kind} that is here ({error})") from error
    raise ReleaseError(f"the updated {old.kind} does not match its hash")


def _attempts(before: Words, after: Words) -> Iterator[dict[str, Words]]:
    stretches = _stretches(before, after)
    missed = after - _predicted(before, stretches, len(after))
    yield {"stretches": stretches, "missed": missed}
    if np.count_nonzero(missed) < _FEW_MISSED or not len(before) or before.max() > 4 * len(before):
        return
    # Indices into a list that has gained or lost an entry: each has changed a little, and equal ones alike.
    for moved in (stretches, _stretches(before // _COARSE, after // _COARSE)):
        predicted, renumbered = _predicted(before, moved, len(after)), np.zeros(int(before.max()) + 1, before.dtype)
        renumbered[predicted] = after - predicted
        yield {"stretches": moved, "renumbered": renumbered, "missed": after - predicted - renumbered[predicted]}


def _words(part: Part, name: str, dtype: str) -> Words:
    """An array's bits as unsigned numbers, whose differences wrap round and so lose nothing."""
    array = part.arrays.get(name)
    usable = array if array is not None and array.dtype.name == dtype else np.empty(0, dtype)
    return np.ascontiguousarray(usable).ravel().view(f"u{usable.itemsize}")


def _steps(words: Words) -> Words:
    return np.diff(words, prepend=np.zeros(1, words.dtype))


def _stretches(before: Words, after: Words) -> NDArray[np.int64]:
    """[2, stretches]: where each begins in `after`, and how much further on it lies in `before`."""
    hashes, places, counts = np.unique(_window_hashes(before), return_index=True, return_counts=True)
    hashes, places = hashes[counts == 1], places[counts == 1]
    wanted = _window_hashes(after)
    at = np.searchsorted(hashes, wanted).clip(max=len(hashes) - 1)
    found = np.flatnonzero(hashes[at] == wanted) if len(hashes) else np.empty(0, np.int64)
    starts, shifts = np.r_[0, found], np.r_[0, places[at[found]] - found]
    return np.array([starts, shifts], np.int64)[:, np.diff(shifts, prepend=1) != 0]


def _window_hashes(words: Words) -> NDArray[np.uint64]:
    hashes, span = words.astype(np.uint64), 1
    while span < _WINDOW:
        mixed = hashes[:-span] * _MIXER
        hashes, span = (mixed ^ mixed >> np.uint64(29)) + hashes[span:], 2 * span
    return hashes


def _predicted(before: Words, stretches: Words, length: int) -> Words:
    if not len(before):
        return np.zeros(length, before.dtype)
    starts, shifts = stretches
    predicted: Words = before.take(np.arange(length) + np.repeat(shifts, np.diff(starts, append=length)), mode="clip")
    return predicted
