"""Mosquitto as the broker: its files, and running it so that it keeps the embedded broker's five rules."""

import getpass
import logging
import os
import resource
import shutil
import signal
import subprocess
import threading
from collections.abc import Set
from pathlib import Path

from pocketrec_server.fleet.address import local
from pocketrec_server.fleet.authority import Authority
from pocketrec_server.messaging.seats import CONNECT_TIMEOUT_S, SEATS
from pocketrec_server.store import devices
from pocketrec_server.store.database import Store
from pocketrec_shared.errors import PocketRecError
from pocketrec_shared.files import write_atomically
from pocketrec_shared.sync import topics
from pocketrec_shared.sync.connection import Connection
from pocketrec_shared.sync.messages import MAX_PACKET_BYTES

logger = logging.getLogger(__name__)
#: How soon a revocation reaches the broker.
WATCH_S = 1.0
_HEADER = "# Written by `pocketrec-server mosquitto`, which overwrites it."
_MAX_OPEN_FILES = 1 << 20


class MosquittoError(PocketRecError):
    """Mosquitto is missing, or has ended."""


class Mosquitto:
    """The files are in `mosquitto/` of the data folder. They are their owner's alone, so it runs as that user."""

    def __init__(self, store: Store, authority: Authority, host: str, port: int) -> None:
        self._store, self._authority, self._host, self._port = store, authority, host, port
        self.folder = store.data_dir / "mosquitto"
        self._configuration = self.folder / "mosquitto.conf"
        self._written: set[str] = set()
        self._to_evict: set[str] = set()

    def write(self) -> None:
        (self.folder / "conf.d").mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.chmod(0o700)
        self._write_rules(self._revoked())
        write_atomically(self._configuration, self._configuration_text().encode())

    def run(self, stop: threading.Event) -> None:
        """Runs it until `stop` is set, and keeps its files current meanwhile."""
        program = _program()
        self.write()
        _allow_many_connections()
        with subprocess.Popen([program, "-c", self._configuration]) as broker:
            try:
                while not stop.wait(WATCH_S):
                    if broker.poll() is not None:
                        raise MosquittoError(f"Mosquitto ended with code {broker.returncode}: its log says why")
                    try:
                        self._catch_up(broker)
                    except (PocketRecError, OSError) as error:
                        logger.warning("revocations have not reached the broker yet: %s", error)
            finally:
                broker.terminate()

    def _catch_up(self, broker: subprocess.Popen[bytes]) -> None:
        if (revoked := self._revoked()) != self._written:
            self._to_evict = (self._to_evict | revoked - self._written) & revoked
            self._write_rules(revoked)
            broker.send_signal(signal.SIGHUP)
            logger.info("the broker now shuts out %d devices", len(revoked))
        for device in list(self._to_evict):  # One that fails, as a handshake may during the reload, is tried again.
            self._evict(device)
            self._to_evict.remove(device)

    def _evict(self, device: str) -> None:
        """A reload leaves open connections open, if mute. One more under the same id ends the earlier one."""
        host, tls = local(self._host), self._authority.client_context_as(device)
        Connection(host, self._port, tls, device, [topics.down(device)], CONNECT_TIMEOUT_S).close()

    def _revoked(self) -> set[str]:
        with self._store.read() as connection:
            return devices.revoked_ids(connection)

    def _write_rules(self, revoked: set[str]) -> None:
        write_atomically(self.folder / "acl", _access_rules(revoked).encode())
        write_atomically(self.folder / "revoked.crl", self._authority.revocation_list(revoked))
        self._written = revoked

    def _configuration_text(self) -> str:
        return f"""{_HEADER} Put your own settings in conf.d/*.conf.
user {getpass.getuser()}
log_dest stderr
connection_messages false
persistence false
set_tcp_nodelay true
max_packet_size {MAX_PACKET_BYTES}
# What may wait for one ingest worker. Past it messages are dropped, and devices send them again.
max_queued_messages 50000
allow_anonymous false
acl_file {self.folder / "acl"}

listener {self._port} {self._host}
cafile {self._authority.certificate_path}
certfile {self._authority.server_path}
keyfile {self._authority.server_path}
crlfile {self.folder / "revoked.crl"}
require_certificate true
use_identity_as_username true
# Or one device could take another's id, and with it the connection.
use_username_as_clientid true

include_dir {self.folder / "conf.d"}
"""


def _access_rules(revoked: Set[str]) -> str:
    """Mosquitto looks at a user's own rules before the patterns, which are for everybody."""
    lines = [_HEADER]
    lines += [f"pattern write {topics.up('%u', channel)}" for channel in (topics.EVENTS, topics.STATUS)]
    lines += [f"pattern read {topic}" for topic in (topics.down("%u"), topics.EVERYONE)]
    for worker in (topics.SERVER, *SEATS):
        lines += [f"user {worker}", f"topic read {topics.FROM_DEVICES}"]
        lines += [f"topic write {topic}" for topic in (topics.down("+"), topics.EVERYONE)]
    for device in sorted(revoked):
        lines += [f"user {device}", "topic deny #"]
    return "\n".join(lines) + "\n"


def _program() -> Path:
    found = shutil.which("mosquitto", path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin", "/usr/local/sbin"]))
    if found is None:
        raise MosquittoError("Mosquitto is not installed: on Debian, `apt install mosquitto`")
    return Path(found)


def _allow_many_connections() -> None:
    """Mosquitto inherits this. The usual soft limit would stop it at a thousand devices."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard != resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, _MAX_OPEN_FILES), hard))
