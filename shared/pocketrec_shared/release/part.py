"""The container that a model, a catalogue and a profile all use.

Layout: the magic bytes, the header's length as four little-endian bytes, a JSON header, then the raw little-endian
arrays, each on a 64-byte boundary. It travels gzipped and rests plain, so that a device maps it instead of reading it.
"""

import hashlib
import json
import math
import mmap
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pocketrec_shared.errors import ReleaseError

if TYPE_CHECKING:
    from numpy.typing import NDArray

FORMAT_VERSION = 1
MAX_PART_BYTES = 2**31
#: A `loaded` part never travels: it is what the model's `load` graph makes of the catalogue, as a device keeps it.
Kind = Literal["model", "catalogue", "profile", "loaded"]

_MAGIC = b"PKTREC\r\n"
_HEADER_START = len(_MAGIC) + 4
_ALIGNMENT = 64
_GZIP = 31


def digest(shipped: bytes) -> str:
    """The hash that names a part's version and that a download is checked against."""
    return hashlib.sha256(shipped).hexdigest()


@dataclass(frozen=True)
class Part:
    """Named arrays, and facts about them that JSON can hold."""

    kind: Kind
    meta: Mapping[str, Any]
    arrays: "Mapping[str, NDArray[Any]]"

    def plain(self) -> bytes:
        """The form at rest, which `open` maps."""
        layout, chunks, offset = {}, [], 0
        for name, array in self.arrays.items():
            layout[name] = [array.dtype.name, array.shape, offset]
            chunks += [array.tobytes(), bytes(-array.nbytes % _ALIGNMENT)]
            offset += array.nbytes + len(chunks[-1])
        facts = {"format": FORMAT_VERSION, "kind": self.kind, "meta": self.meta, "arrays": layout}
        header = json.dumps(facts, separators=(",", ":"), allow_nan=False).encode()
        header += b" " * (-(_HEADER_START + len(header)) % _ALIGNMENT)
        return b"".join([_MAGIC, len(header).to_bytes(4, "little"), header, *chunks])

    def shipped(self) -> bytes:
        """The form that travels. Equal parts give equal bytes."""
        return zlib.compress(self.plain(), wbits=_GZIP)

    @classmethod
    def from_shipped(cls, shipped: bytes) -> "Part":
        inflater = zlib.decompressobj(_GZIP)
        try:
            plain = inflater.decompress(shipped, MAX_PART_BYTES)
        except zlib.error as error:
            raise ReleaseError(f"not a PocketRec release file, or a damaged one ({error})") from error
        if not inflater.eof:
            raise ReleaseError(f"a release file is cut short, or larger than {MAX_PART_BYTES >> 30} GiB")
        return cls._parse(plain)

    @classmethod
    def open(cls, path: Path) -> "Part":
        try:
            with path.open("rb") as file:
                return cls._parse(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        except (OSError, ValueError) as error:
            raise ReleaseError(f"cannot read {path}: {error}") from error

    @classmethod
    def _parse(cls, plain: bytes | mmap.mmap) -> "Part":
        import numpy as np  # Most commands only store parts or pass them on, and start sooner without it.

        if plain[: len(_MAGIC)] != _MAGIC:
            raise ReleaseError("not a PocketRec release file")
        start = _HEADER_START + int.from_bytes(plain[len(_MAGIC) : _HEADER_START], "little")
        try:
            header = json.loads(plain[_HEADER_START:start], parse_constant=int)  # `int` refuses NaN and Infinity.
            if header["format"] > FORMAT_VERSION:
                raise ReleaseError(
                    f"this release has format {header['format']}, and this version of PocketRec reads up to "
                    f"{FORMAT_VERSION}: upgrade PocketRec"
                )
            arrays = {
                name: np.frombuffer(plain, dtype, math.prod(shape), start + offset).reshape(shape)
                for name, (dtype, shape, offset) in header["arrays"].items()
            }
            if any(array.dtype.kind not in "biuf" for array in arrays.values()):
                raise ValueError("an array is not of numbers")
            return cls(header["kind"], {**header["meta"]}, arrays)
        except (AttributeError, KeyError, OverflowError, RecursionError, TypeError, ValueError) as error:
            raise ReleaseError(f"a release file is damaged ({error})") from error
