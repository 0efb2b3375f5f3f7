"""Errors whose message is meant for the user."""


class PocketRecError(Exception):
    """Raised inside, and shown as one line at the command line, HTTP or loop boundary."""


class QueryError(PocketRecError):
    """A request that cannot be answered as it stands."""


class ReleaseError(PocketRecError):
    """A release that is absent, damaged, too new, or whose parts do not belong together."""


class TrainingError(PocketRecError):
    """Data that a model cannot be fitted to, or a fit that went wrong."""
