"""The error of every reader."""

from pocketrec_shared.errors import PocketRecError


class TableError(PocketRecError):
    """A file that cannot be read as it stands. The message names the place, the cause and any cure."""
