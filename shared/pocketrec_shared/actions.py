"""What a person can do with an item."""

from enum import IntEnum


class Action(IntEnum):
    """The numbers are stored in releases, so they never change.

    Undo is no action: it takes an earlier event away.
    """

    CHOOSE = 0
    VIEW = 1
    LIKE = 2
    DISLIKE = 3
    RATE = 4
    NEVER = 5
    #: A stay that was only sensed. It counts for the person alone, never for anybody else.
    VISIT = 6

    @classmethod
    def of(cls, name: str | None, rated: bool = False) -> "Action":
        """The action that an event's `action` names. No name, or an operator's own such as "buy", is a choice."""
        return cls.__members__.get((name or "").upper(), cls.RATE if rated else cls.CHOOSE)
