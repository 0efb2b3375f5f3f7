"""Everything that `serve` runs, started in order and stopped in reverse."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from filelock import Timeout

from pocketrec_server.fleet import phones
from pocketrec_server.fleet.address import FILE, Address, serve_lock
from pocketrec_server.fleet.authority import Authority
from pocketrec_server.jobs.runner import JobRunner
from pocketrec_server.messaging.broker import EmbeddedBroker
from pocketrec_server.messaging.worker import Worker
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


class ServeError(PocketRecError):
    """The server cannot start."""


@contextmanager
def serving(settings: Settings, store: Store) -> Iterator[Address]:
    """The console answers last, so whoever waits for `/healthz` finds everything else ready."""
    host = settings.host
    with ExitStack() as running:
        try:
            running.enter_context(serve_lock(settings.data_dir))
        except Timeout as error:
            raise ServeError(f"a server is running on {settings.data_dir} already") from error
        (settings.data_dir / FILE).unlink(missing_ok=True)
        record(store)  # The database may have been put back by other means than `restore`.
        authority = Authority(settings.data_dir)
        console_app, device_app = create_app(settings, store), create_device_app(store, authority)
        beside_console = {phones.PREFIX: create_phone_app(store), api.PREFIX: api.create_api(store)}

        with _binding(host, settings.mqtt_port, "--mqtt-port"):
            broker = EmbeddedBroker(store, authority, host, settings.mqtt_port)
        broker.start()
        running.callback(broker.stop)
        with _binding(host, settings.device_port, "--device-port"):
            for_devices = WebServer(device_app, host, settings.device_port, authority)
        running.callback(for_devices.stop)
        with _binding(host, settings.port, "--port"):
            console = WebServer(mounted(console_app, beside_console), host, settings.port)
        running.callback(console.stop)

        address = Address(host, console.port, for_devices.port, broker.port)
        worker = Worker(store, address.local_host, broker.port, authority.own_client_context())
        for part in (worker, JobRunner(settings, store), Sweeper(store)):
            part.start()
            running.callback(part.stop)
        for_devices.start()
        address.save(settings.data_dir)
        console.start()
        yield address


@contextmanager
def _binding(host: str, port: int, flag: str) -> Iterator[None]:
    try:
        yield
    except (OSError, OverflowError) as error:
        raise ServeError(f"cannot listen on {host} port {port}: choose another {flag} or --host ({error})") from error
