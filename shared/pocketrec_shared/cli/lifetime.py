"""What a command needs that runs until it is stopped."""

import logging
import signal
import threading


def start_logging(package: str) -> None:
    """Our own package tells of its progress, and libraries only of trouble."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger(package).setLevel(logging.INFO)


def stop_on_signal() -> threading.Event:
    """An event that Ctrl-C or a service manager sets."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        # From another thread: the handler may have interrupted this one while it holds the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    return stop
