"""The page's process. The service starts it, and gives it the settings and the socket on standard input."""

import os
import pickle
import signal
import socket
import sys
import threading


def _end_with_the_service() -> None:
    """Standard input closes however the service ends. Whatever was committed survives a sudden exit."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    settings, handle = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_end_with_the_service, daemon=True).start()
    from pocketrec_agent.web.app import serve  # Slow, and the port must not outlive the service meanwhile.

    if sys.platform == "win32":
        serve(settings, socket.fromshare(handle))
    else:
        serve(settings, socket.socket(fileno=handle))


if __name__ == "__main__":
    main()
