"""The error of every reader."""

from pocketrec_shared.errors import PocketRecError


class TableError(PocketRecError):
    """A file that cannot be read as it stands. The message names the place, the cause and any cure."""


class RowsError(TableError):
    """Rows that are refused for one cause. The rest of the file may be good."""

    def __init__(self, message: str, column: str, cause: str, places: list[int]) -> None:
        super().__init__(message)
        self.column, self.cause, self.places = column, cause, places
