"""Everything that `serve` runs, started in order and stopped in reverse."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager

from filelock import Timeout

from pocketrec_server.fleet import phones
from pocketrec_server.fleet.address import FILE, Address, local, part_lock, serve_lock
from pocketrec_server.fleet.authority import Authority
from pocketrec_server.jobs.runner import JobRunner
from pocketrec_server.messaging.broker import EmbeddedBroker
from pocketrec_server.messaging.seats import shared_connection, sole_connection
from pocketrec_server.messaging.worker import Worker
from pocketrec_server.rankers import kept_loaded
from pocketrec_server.rights.ledger import record
from pocketrec_server.rights.retention import Sweeper
from pocketrec_server.settings import Settings
from pocketrec_server.store.database import Store
from pocketrec_server.web.api import app as api
from pocketrec_server.web.console import create_app
from pocketrec_server.web.device_api import create_device_app
from pocketrec_server.web.phone.app import create_phone_app
from pocketrec_server.web.serving import WebServer, mounted
from pocketrec_shared.errors import PocketRecError

PARTS = ("web", "ingest", "jobs")


class ServeError(PocketRecError):
    """The server cannot start."""


@contextmanager
def serving(settings: Settings, store: Store, only: Collection[str] = ()) -> Iterator[Address | None]:
    """Runs all `PARTS`, or `only` some beside other processes. There is an address where the web is among them.

    The console answers last, so whoever waits for `/healthz` finds everything else ready.
    """
    parts = only or PARTS
    with ExitStack() as running:
        try:
            running.enter_context(part_lock(settings.data_dir) if only else serve_lock(settings.data_dir))
        except Timeout as error:
            raise ServeError(f"a server is running on {settings.data_dir} already") from error
        if not only:
            (settings.data_dir / FILE).unlink(missing_ok=True)
        record(store)  # The database may have been put back by other means than `restore`.
        authority = Authority(settings.data_dir)
        mqtt_port = _start_ingest(settings, store, authority, running) if "ingest" in parts else settings.mqtt_port
        if "jobs" in parts:
            for part in (JobRunner(settings, store), Sweeper(store)):
                part.start()
                running.callback(part.stop)
        yield _start_web(settings, store, authority, mqtt_port, running, shared=bool(only)) if "web" in parts else None


def _start_ingest(settings: Settings, store: Store, authority: Authority, running: ExitStack) -> int:
    """Gives the broker's port."""
    if settings.broker_host:
        port, worker = settings.mqtt_port, Worker(store, lambda: shared_connection(settings, authority))
    else:
        with _binding(settings.host, settings.mqtt_port, "--mqtt-port"):
            broker = EmbeddedBroker(store, authority, settings.host, settings.mqtt_port)
        broker.start()
        running.callback(broker.stop)
        port, worker = broker.port, Worker(store, lambda: sole_connection(authority, local(settings.host), broker.port))
    worker.start()
    running.callback(worker.stop)
    return port


def _start_web(
    settings: Settings, store: Store, authority: Authority, mqtt_port: int, running: ExitStack, *, shared: bool
) -> Address:
    host = settings.host
    console_app, device_app = create_app(settings, store), create_device_app(store, authority)
    beside_console = {phones.PREFIX: create_phone_app(store), api.PREFIX: api.create_api(store)}

    with _binding(host, settings.device_port, "--device-port"):
        for_devices = WebServer(device_app, host, settings.device_port, authority, shared=shared)
    running.callback(for_devices.stop)
    with _binding(host, settings.port, "--port"):
        console = WebServer(mounted(console_app, beside_console), host, settings.port, shared=shared)
    running.callback(console.stop)
    running.enter_context(kept_loaded(store))
    address = Address(host, console.port, for_devices.port, mqtt_port)
    for_devices.start()
    address.save(settings.data_dir)
    console.start()
    return address


@contextmanager
def _binding(host: str, port: int, flag: str) -> Iterator[None]:
    try:
        yield
    except (OSError, OverflowError) as error:
        raise ServeError(f"cannot listen on {host} port {port}: choose another {flag} or --host ({error})") from error
