"""The limit on login attempts."""

import threading
from collections import deque

WINDOW_S = 60
MAX_PER_ADDRESS = 5
#: Checking a password is slow on purpose, so many addresses together are limited too.
MAX_IN_ALL = 100


class Attempts:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._recent: deque[tuple[float, str]] = deque()

    def admit(self, address: str, now_s: float) -> bool:
        """Counts an attempt before it is judged, so that many at once cannot slip through."""
        with self._lock:
            while self._recent and not 0 <= now_s - self._recent[0][0] < WINDOW_S:
                self._recent.popleft()
            own = sum(other == address for _, other in self._recent)
            if own >= MAX_PER_ADDRESS or len(self._recent) >= MAX_IN_ALL:
                return False
            self._recent.append((now_s, address))
            return True

    def forgive(self, address: str) -> None:
        with self._lock:
            self._recent = deque(attempt for attempt in self._recent if attempt[1] != address)
