"""glibc keeps much of what a process has freed, and ours run for months. With another C library these do nothing."""

import ctypes
import platform

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_MMAP_THRESHOLD = -3


def keep_no_large_blocks() -> None:
    """From now on each goes back to the system as it is freed. That would slow a process that needs them often."""
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, 128 * 1024)


def give_back_free_heap() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)
