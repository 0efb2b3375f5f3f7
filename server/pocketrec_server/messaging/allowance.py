"""How fast one device may send."""

import time
from collections.abc import Callable
from dataclasses import dataclass

MESSAGES_PER_S = 10
#: Enough to send a full outbox without a pause.
BURST_MESSAGES = 400


@dataclass(slots=True)
class Allowance:
    """A token bucket, kept as the time at which it will be full again."""

    per_s: float = MESSAGES_PER_S
    burst: int = BURST_MESSAGES
    clock: Callable[[], float] = time.monotonic
    _full_s: float = 0.0

    def take(self) -> float:
        """Takes one message and gives 0, or takes nothing and gives the seconds until it could."""
        now_s = self.clock()
        full_s = max(self._full_s, now_s) + 1 / self.per_s
        wait_s = max(0.0, full_s - now_s - self.burst / self.per_s)
        if not wait_s:
            self._full_s = full_s
        return wait_s
