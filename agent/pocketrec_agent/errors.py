"""The agent's own named errors."""

from pocketrec_shared.errors import PocketRecError


class AgentError(PocketRecError):
    """Something that this device cannot do as it stands, such as syncing before it has joined."""


class StoreError(PocketRecError):
    """The agent's database cannot be opened, read or written."""


class RebuiltError(StoreError):
    """The database was damaged, and is sound again. What was being done has had no effect."""
