"""Being turned away for good: the device was revoked, or its person was erased.

It remembers that, and tells the server again, which may have been restored from a backup and have forgotten.
"""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

from pocketrec_agent.assigned import save_assigned
from pocketrec_agent.errors import AgentError
from pocketrec_agent.identity import Identity
from pocketrec_agent.releases.installer import uninstall
from pocketrec_agent.sensing.state import State
from pocketrec_agent.settings import Settings
from pocketrec_agent.store.database import Database
from pocketrec_agent.store.outbox import Outbox
from pocketrec_shared.errors import PocketRecError
from pocketrec_shared.files import write_atomically
from pocketrec_shared.sync.errors import NOT_ACCEPTED, HungUpError, LinkError, RefusedError
from pocketrec_shared.sync.standing import Standing

FILE = "farewell.json"
VERSION = 1
ERASED = "this device's person was erased, so it has wiped their data: to use it again, `join` with a new invitation"


@dataclass(frozen=True)
class Farewell:
    standing: str
    #: Without the person's id.
    identity: Identity

    def save(self, data_dir: Path) -> None:
        write_atomically(data_dir / FILE, json.dumps({"version": VERSION} | asdict(self)).encode())

    @classmethod
    def load(cls, data_dir: Path) -> Self | None:
        try:
            saved = json.loads((data_dir / FILE).read_bytes())
            return cls(saved["standing"], Identity(**saved["identity"]))
        except (FileNotFoundError, LookupError, TypeError, ValueError):
            return None


@contextmanager
def minding_standing(settings: Settings, identity: Identity) -> Iterator[None]:
    """Around a conversation with the server. When that is refused, it asks why, and does what follows."""
    if (farewell := Farewell.load(settings.data_dir)) and farewell.identity.device == identity.device:
        _settle(settings, identity, farewell.standing)
    try:
        yield
    except RefusedError:
        _settle(settings, identity, None)
        raise
    except HungUpError as error:
        with suppress(LinkError):
            if _settle(settings, identity, None) == Standing.REVOKED:
                raise RefusedError(NOT_ACCEPTED) from error
        raise


def was_erased(data_dir: Path) -> bool:
    farewell = Farewell.load(data_dir)
    return farewell is not None and farewell.standing == Standing.ERASED


def remind_server(settings: Settings) -> None:
    """For a device that has been wiped, and so has no other reason to call."""
    if farewell := Farewell.load(settings.data_dir):
        with suppress(PocketRecError):
            _ask(settings, farewell.identity.as_configured(settings), farewell.standing)


def forget_farewell(data_dir: Path) -> None:
    if farewell := Farewell.load(data_dir):
        (data_dir / FILE).unlink()
        farewell.identity.credentials(data_dir).unlink(missing_ok=True)


def wipe(settings: Settings, identity: Identity) -> None:
    """The identity goes last, so a wipe that is cut short is done again at the next contact."""
    data_dir = settings.data_dir
    Farewell(Standing.ERASED, replace(identity, user=None)).save(data_dir)
    State(data_dir).wipe()
    save_assigned(data_dir, None)
    uninstall(data_dir)
    shutil.rmtree(data_dir / "downloads", ignore_errors=True)
    with Database(data_dir) as database:
        Outbox(database, settings.sync.max_events).start_afresh()
        database.set("problem", ERASED)
        database.shred()
    Identity.remove(data_dir)


def _settle(settings: Settings, identity: Identity, remembered: str | None) -> object:
    standing = _ask(settings, identity, remembered)
    if Standing.ERASED in (standing, remembered):
        wipe(settings, identity)
        raise AgentError(ERASED)
    if standing == Standing.REVOKED and remembered is None:
        Farewell(Standing.REVOKED, replace(identity, user=None)).save(settings.data_dir)
    return standing


def _ask(settings: Settings, identity: Identity, remembered: str | None) -> object:
    from pocketrec_agent.sync.https import Https  # A service that never joins can do without TLS.

    return Https.of(settings, identity).json("/v1/standing", {"remembered": remembered}).get("standing")
