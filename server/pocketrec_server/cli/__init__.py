"""The `pocketrec-server` command."""

from pocketrec_server.cli.group import main

__all__ = ["main"]
