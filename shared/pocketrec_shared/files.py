"""Writing a file so that a crash or a power cut leaves the old one or the new one, and noticing that it was written."""

import os
from pathlib import Path


def revision(path: str) -> object:
    """Differs after each `write_atomically`, and costs one system call. Making a `Path` for it would cost more."""
    try:
        stat = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return stat.st_ino, stat.st_mtime_ns, stat.st_size


def write_atomically(path: Path, *content: bytes) -> None:
    """The file is readable by its owner alone."""
    import tempfile  # Slow, and a list writes nothing.

    handle, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.", suffix=".tmp")
    try:
        with os.fdopen(handle, "wb") as file:
            file.writelines(content)
            file.flush()
            os.fsync(handle)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
    if os.name == "posix":  # Elsewhere a folder cannot be opened.
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
