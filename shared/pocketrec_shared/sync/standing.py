"""What a device is to its server. A device that was turned away asks, and remembers the answer."""

from enum import StrEnum


class Standing(StrEnum):
    ACTIVE = "active"
    REVOKED = "revoked"
    #: Its person was erased.
    ERASED = "erased"
    #: As when the server was restored from a backup that is older than the device.
    UNKNOWN = "unknown"
