"""On a kiosk the page's process stays for months, so it must not keep the most that it has ever needed."""

import ctypes
import platform
import time

from pocketrec_agent.recommender import Recommender

_EVERY_S = 15


def give_back_memory(recommender: Recommender) -> None:
    """It never returns."""
    # By itself, glibc gives back only what is free at the end of its heap.
    glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
    while True:
        time.sleep(_EVERY_S)
        recommender.drop_unused()
        if glibc:
            glibc.malloc_trim(0)
