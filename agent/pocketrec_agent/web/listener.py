"""Holds the page's port, and hands it to a process of its own whenever somebody connects.

That process ends when nobody asks any more, which gives back all that Flask and the graphs took.
"""

import logging
import os
import pickle
import select
import socket
import subprocess
import sys
import threading
from dataclasses import replace
from typing import Self

from pocketrec_agent.settings import Settings
from pocketrec_agent.web.entrance import HOST, Entrance

logger = logging.getLogger(__name__)
_RETRY_S = 5


class PageListener:
    """Serves for as long as its `with` block lasts. Failing to, it says so and lets the rest of the service run."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._closed, self._turn = threading.Event(), threading.Lock()
        self._child: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        data_dir = self._settings.data_dir
        try:
            listener = _listen(self._settings.page_port)
            port, before = listener.getsockname()[1], Entrance.load(data_dir)
            (replace(before, port=port) if before else Entrance(port)).save(data_dir)
        except OSError as error:
            logger.warning("the page cannot be served: %s", error)
            return self
        logger.info("the page is on port %d: `pocketrec-agent page` prints its address", port)
        threading.Thread(target=self._attend, args=[listener], name="page", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._turn:
            self._closed.set()
        if self._child is not None:
            self._child.kill()
            self._child.wait()

    def _attend(self, listener: socket.socket) -> None:
        with listener:
            while not self._closed.is_set():
                select.select([listener], [], [])
                try:
                    failure: object = self._serve(listener)
                except OSError as error:
                    failure = error
                if failure and not self._closed.wait(_RETRY_S):
                    logger.warning("the page's process failed (%s), and starts again", failure)

    def _serve(self, listener: socket.socket) -> int:
        """Gives the process's exit status."""
        inherited = [] if sys.platform == "win32" else [listener.fileno()]
        with self._turn:
            if self._closed.is_set():
                return 0
            # -P keeps the working folder, where anything may lie, off the child's import path.
            command = [sys.executable, "-P", "-m", f"{__package__}.process"]
            # Each request has a thread, and glibc would keep a heap for each of several.
            environment = os.environ | {"MALLOC_ARENA_MAX": "1"}
            child = self._child = subprocess.Popen(
                command, bufsize=0, stdin=subprocess.PIPE, pass_fds=inherited, env=environment
            )
        assert child.stdin is not None
        with child:
            if sys.platform == "win32":
                handle = listener.share(child.pid)
            else:
                handle = listener.fileno()
            pickle.dump((self._settings, handle), child.stdin)
            return child.wait()


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        logger.warning("the page cannot have port %d (%s), and takes another", port, error.strerror)
        return socket.create_server((HOST, 0))
