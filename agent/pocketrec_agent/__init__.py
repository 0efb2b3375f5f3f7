"""The PocketRec agent. A program that wants lists needs only `Recommender`."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pocketrec_agent.recommender import Recommender

__all__ = ["Recommender"]


def __getattr__(name: str) -> object:
    """Most commands rank nothing, so importing the package does not import the ranker."""
    if name != "Recommender":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from pocketrec_agent.recommender import Recommender

    return Recommender
