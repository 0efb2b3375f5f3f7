"""One app's sockets over a watch of some seconds, and what can be measured from them."""

from dataclasses import dataclass, field
from itertools import groupby
from statistics import median

from pocketrec_agent.sensing.reading import Reading
from pocketrec_agent.sensors.apps.shape import Shape
from pocketrec_agent.sensors.apps.sockets import Socket, Tcp

TICK_S = 0.25
#: Name lookups, time, discovery and QUIC, none of which is a call.
EVERYDAY_UDP_PORTS = {53, 67, 68, 123, 443, 1900, 5353, 5355}
RECENT_MS = 10_000
NO_TRAFFIC = Tcp(0, 0, 0, 0, 0, 0, 0, 0)


def is_live(one: Socket) -> bool:
    """Whether a socket says something about now. An idle connection's port or marking does not."""
    if one.tcp is None:
        return not {one.local_port, one.remote_port} & EVERYDAY_UDP_PORTS
    return min(one.tcp.since_sent_ms, one.tcp.since_received_ms) < RECENT_MS


@dataclass
class Traffic:
    #: The last that was seen of each socket, by inode.
    sockets: dict[int, Socket] = field(default_factory=dict)
    bytes_by_tick: dict[int, int] = field(default_factory=dict)
    sent: int = 0
    received: int = 0
    packets: int = 0
    #: How often its processes had gone to sleep, at each tick. Taken only for an app that may be in a call.
    sleeps: list[int] = field(default_factory=list)

    def add(self, tick: int, now: Socket) -> None:
        before = self.sockets.get(now.inode, now if tick == 0 else None)
        self.sockets[now.inode] = now
        if now.tcp:
            old = (before and before.tcp) or NO_TRAFFIC
            sent, received = now.tcp.bytes_sent - old.bytes_sent, now.tcp.bytes_received - old.bytes_received
            self.sent += sent
            self.received += received
            self.packets += now.tcp.packets_sent + now.tcp.packets_received - old.packets_sent - old.packets_received
            self.bytes_by_tick[tick] = self.bytes_by_tick.get(tick, 0) + sent + received

    @property
    def live(self) -> list[Socket]:
        return list(filter(is_live, self.sockets.values()))

    def shape(self, ticks: int) -> Shape | None:
        if not self.packets:
            return None
        runs = groupby(bool(self.bytes_by_tick.get(tick)) for tick in range(1, ticks + 1))
        pause = max((len(list(run)) for busy, run in runs if not busy), default=0)
        total = self.sent + self.received
        two_way = min(self.sent, self.received) > total / 5
        return Shape(self._kbps(ticks), total / self.packets, pause * TICK_S, two_way)

    def measures(self, ticks: int) -> Reading:
        """All from TCP. The delay is half the round trip. The round trip's variation stands in for jitter."""
        connections = [one.tcp for one in self.live if one.tcp]
        if not connections:
            return {}
        # From a request to the last byte of its answer, on connections that have gone quiet since.
        answers = [
            one.since_sent_ms - one.since_received_ms
            for one in connections
            if one.packets_sent and 500 < one.since_received_ms <= one.since_sent_ms < RECENT_MS
        ]
        return {
            "kbps": round(self._kbps(ticks), 1),
            "delay_ms": round(median(one.rtt_us for one in connections) / 2000, 2),
            "jitter_ms": round(median(one.rtt_variation_us for one in connections) / 1000, 2),
            "response_ms": median(answers) if answers else None,
        }

    def _kbps(self, ticks: int) -> float:
        return (self.sent + self.received) * 8 / 1000 / (max(ticks, 1) * TICK_S)
