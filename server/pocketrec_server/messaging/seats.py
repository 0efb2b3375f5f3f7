"""Who an ingest worker is to the broker.

A broker takes a client's id from its certificate, and an id has one connection. So each worker on an outside broker
takes a seat: one of a fixed set of ids, which the broker's ACL names.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from pocketrec_server.fleet.authority import Authority
from pocketrec_server.settings import Settings
from pocketrec_server.store.locks import named_lock
from pocketrec_shared.errors import PocketRecError
from pocketrec_shared.sync import topics
from pocketrec_shared.sync.connection import Connection

SEATS = tuple(f"{topics.SERVER}-{number}" for number in range(64))
CONNECT_TIMEOUT_S = 20.0


def shared_topic(authority: Authority) -> str:
    """Mosquitto lets any client join a group whose name it knows, and drops that client's share. Hence a secret."""
    return f"$share/{authority.secret('ingest')}/{topics.FROM_DEVICES}"


def sole_connection(authority: Authority, host: str, port: int) -> Connection:
    """To the embedded broker, where one worker gets every message."""
    tls = authority.own_client_context()
    return Connection(host, port, tls, topics.SERVER, [topics.FROM_DEVICES], CONNECT_TIMEOUT_S)


@contextmanager
def shared_connection(settings: Settings, authority: Authority) -> Iterator[Connection]:
    """To the outside broker, which gives each message to one of the workers."""
    for seat in SEATS:
        with named_lock(settings, seat) as lock:
            if lock.take():
                address, tls = (settings.broker_host, settings.mqtt_port), authority.client_context_as(seat)
                with Connection(*address, tls, seat, [shared_topic(authority)], CONNECT_TIMEOUT_S) as connection:
                    yield connection
                return
    raise PocketRecError(f"{len(SEATS)} ingest workers are running already, which is the most")
