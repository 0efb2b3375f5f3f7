"""Holds the page's port from the start, and loads the web app only when somebody first connects."""

import logging
import selectors
import socket
import threading
from dataclasses import replace

from pocketrec_agent.settings import Settings
from pocketrec_agent.web.entrance import HOST, Entrance

logger = logging.getLogger(__name__)


def start_page(settings: Settings) -> None:
    """Serves until the process ends. Failing to, it says so and lets the rest of the service run."""
    try:
        listener = _listen(settings.page_port)
        port, before = listener.getsockname()[1], Entrance.load(settings.data_dir)
        (replace(before, port=port) if before else Entrance(port)).save(settings.data_dir)
    except OSError as error:
        logger.warning("the page cannot be served: %s", error)
        return
    logger.info("the page is on port %d: `pocketrec-agent page` prints its address", port)
    threading.Thread(target=_serve_when_asked, args=[settings, listener], name="page", daemon=True).start()


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        logger.warning("the page cannot have port %d (%s), and takes another", port, error.strerror)
        return socket.create_server((HOST, 0))


def _serve_when_asked(settings: Settings, listener: socket.socket) -> None:
    with selectors.DefaultSelector() as selector:
        selector.register(listener, selectors.EVENT_READ)
        selector.select()
    from pocketrec_agent.web.app import serve

    serve(settings, listener)
