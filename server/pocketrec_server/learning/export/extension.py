"""What a fitted model hands over to become part of a release."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from pocketrec_server.learning.export.builder import Builder
from pocketrec_server.learning.export.value import Value
from pocketrec_shared.runtime import Array


@dataclass(frozen=True)
class Export:
    """One formula, and the arrays that it reads by name.

    `arrays` go to everyone. `person` gives the arrays of one user's profile and, for None, those of a stranger.
    """

    arrays: Mapping[str, Array]
    person: Callable[[int | None], Mapping[str, Array]]
    formula: Callable[[Builder], Value]
