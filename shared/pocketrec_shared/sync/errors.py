"""What can go wrong between a device and its server."""

from pocketrec_shared.errors import PocketRecError

NOT_ACCEPTED = "the server does not accept this device: it was revoked, or is unknown there"


class ProtocolError(PocketRecError):
    """An event, a message or a token that is malformed, too large or too new."""


class LinkError(PocketRecError):
    """The other side cannot be reached, or stopped answering. Trying again may help."""


class RefusedError(PocketRecError):
    """The other side answered, and said no."""


class HungUpError(LinkError):
    """The broker ended the connection before it answered. That is all that Mosquitto tells a revoked device."""
