"""Text in a release: the tokeniser, and lists of strings that are read without unpacking them."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_ACCENT = re.compile("[\u0300-\u036f]")
# Chinese and Japanese put no spaces between words, so each of their characters is a term.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_TERM = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")


def terms(text: str) -> list[str]:
    """Words without letter case or accents: `"Café_Bar"` gives `cafe` and `bar`."""
    return _TERM.findall(_ACCENT.sub("", unicodedata.normalize("NFKD", text).lower()))


def string_arrays(name: str, strings: Sequence[str], searchable: bool = False) -> dict[str, NDArray[Any]]:
    """The arrays that `Strings` reads."""
    encoded = [string.encode() for string in strings]
    arrays: dict[str, NDArray[Any]] = {
        f"{name}_text": np.frombuffer(b"".join(encoded), np.uint8),
        f"{name}_edge": np.cumsum([0, *map(len, encoded)], dtype=np.int32),
    }
    if searchable:
        arrays[f"{name}_order"] = np.array(sorted(range(len(encoded)), key=encoded.__getitem__), np.int32)
    return arrays


class Strings:
    """A list of strings inside a part."""

    def __init__(self, arrays: Mapping[str, NDArray[Any]], name: str) -> None:
        self._text, self._edge = arrays[f"{name}_text"].data, arrays[f"{name}_edge"].data
        self._order = arrays.get(f"{name}_order", np.empty(0, np.int32)).data

    def __len__(self) -> int:
        return len(self._edge) - 1

    def __getitem__(self, index: int) -> str:
        return str(self._text[self._edge[index] : self._edge[index + 1]], "utf-8")

    def find(self, string: str) -> int | None:
        """Where a searchable list has this string. The empty string stands for a blank, and is never found."""
        wanted = string.encode(errors="surrogatepass")
        at = bisect_left(self._order, wanted, key=self._bytes)
        return self._order[at] if wanted and at < len(self._order) and self._bytes(self._order[at]) == wanted else None

    def starting_with(self, prefix: str, most: int) -> list[int]:
        wanted = prefix.encode(errors="surrogatepass")
        at = bisect_left(self._order, wanted, key=self._bytes)
        return [index for index in self._order[at : at + most] if self._bytes(index).startswith(wanted)]

    def _bytes(self, index: int) -> bytes:
        return self._text[self._edge[index] : self._edge[index + 1]].tobytes()
