"""A part rests with its CRC at the end, by which one that has rotted on the card is known."""

import zlib
from pathlib import Path

from pocketrec_shared.files import write_atomically
from pocketrec_shared.release.part import Part

#: Any bytes that end in their own CRC have this one.
_SEALED = zlib.crc32(bytes(4))


def write_sealed(path: Path, part: Part) -> None:
    plain = part.plain()
    write_atomically(path, plain, zlib.crc32(plain).to_bytes(4, "little"))


def is_intact(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            checksum = 0
            while chunk := file.read(1 << 20):
                checksum = zlib.crc32(chunk, checksum)
    except OSError:
        return False
    return checksum == _SEALED
