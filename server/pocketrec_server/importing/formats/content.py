"""A file's bytes, and its text."""

import codecs
import gzip
import io
import os
import zlib
from pathlib import Path
from typing import Any

from pocketrec_server.importing.errors import TableError

#: After unpacking.
MAX_FILE_BYTES = 2**31
_UNMEASURED_BYTES = 2**26
_BOMS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}


def read_bytes(source: Any) -> bytes:
    """From a path or an open binary file, unpacked if it is gzipped."""
    try:
        if hasattr(source, "read"):
            content = _bounded(source)
        else:
            with Path(source).open("rb") as file:
                check_size(os.fstat(file.fileno()).st_size)
                content = _bounded(file)
        return _unpacked(content) if content.startswith(b"\x1f\x8b") else content
    except (OSError, EOFError, zlib.error) as error:
        raise TableError(f"it cannot be read: {getattr(error, 'strerror', None) or error}") from error


def check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise TableError(f"it is larger than the limit of {MAX_FILE_BYTES >> 20:,} MiB: split it")


def decode(content: bytes, encoding: str | None) -> str:
    """In the encoding of its byte order mark, the one given, or UTF-8. Every line ends in a line feed."""
    encoding = next((name for bom, name in _BOMS.items() if content.startswith(bom)), encoding or "utf-8")
    cure = "name its encoding, as in --encoding cp1252 or --encoding utf-16-le"
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding).read().removeprefix("\ufeff")
    except LookupError as error:
        raise TableError(f"--encoding {encoding} is not an encoding of text") from error
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise TableError(f"line {line} is not {encoding.upper()} text: {cure}") from error
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise TableError(f"line {line} has a NUL character: remove it or, if the file is full of them, {cure}")
    return text


def _unpacked(content: bytes) -> bytes:
    """What is large is first measured without being kept, so that a bomb takes no memory."""
    with gzip.GzipFile(fileobj=io.BytesIO(content)) as file:
        if len(start := file.read(_UNMEASURED_BYTES)) < _UNMEASURED_BYTES:
            check_size(len(start))
            return start
        while file.read(1 << 20):
            check_size(file.tell())
    return gzip.decompress(content)


def _bounded(file: Any) -> bytes:
    content = io.BytesIO()
    while chunk := file.read(1 << 24):
        content.write(chunk)
        check_size(content.tell())
    return content.getvalue()
