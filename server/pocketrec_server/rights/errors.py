"""The error of this package."""

from pocketrec_shared.errors import PocketRecError


class RightsError(PocketRecError):
    """A request about a person, their trust or a backup that cannot be met."""
