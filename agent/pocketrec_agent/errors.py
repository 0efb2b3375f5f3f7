"""The agent's own named errors."""

from pocketrec_shared.errors import PocketRecError


class AgentError(PocketRecError):
    """Something that this device cannot do as it stands, such as syncing before it has joined."""


class StoreError(PocketRecError):
    """The agent's database cannot be opened, read or written."""
