"""A backup is one zip file: the database, which holds the releases and the ledger too, and the keys."""

import json
import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from filelock import FileLock

from pocketrec_server.fleet.address import is_serving
from pocketrec_server.fleet.authority import Authority
from pocketrec_server.jobs.turns import LANES
from pocketrec_server.rights import ledger
from pocketrec_server.rights.errors import RightsError
from pocketrec_server.settings import Settings
from pocketrec_server.store import copies, database, releases
from pocketrec_server.store.database import DamagedError, Store
from pocketrec_server.store.locks import named_lock

VERSION = 1
_ABOUT = "backup.json"
_CERTIFICATE = "keys/authority.crt"
_FILES = (database.FILE, _CERTIFICATE, "keys/authority.key", "keys/server.pem")


def write_backup(store: Store, path: Path, now_s: int) -> None:
    """The file appears whole or not at all, readable by its owner alone."""
    Authority(store.data_dir)
    ledger.record(store)
    draft = path.with_name(f".{path.name}.tmp")
    with _workspace(store.data_dir) as folder:
        copies.copy_into_folder(store, folder)
        try:
            with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
                    archive.writestr(_ABOUT, json.dumps({"version": VERSION, "created_s": now_s}))
                    for name in _FILES:
                        archive.write((folder if name == database.FILE else store.data_dir) / name, name)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def restore_backup(settings: Settings, path: Path, now_s: int) -> int:
    """Gives the time of the backup. It is checked and brought up to date aside, before anything is replaced."""
    data_dir = settings.data_dir
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _workspace(data_dir) as folder, ExitStack() as held:
        created_s = _unpack(path, folder)
        copy = held.enter_context(Store(Settings(folder)))
        has_keys = (data_dir / _CERTIFICATE).exists()
        same_server = has_keys and (data_dir / _CERTIFICATE).read_bytes() == (folder / _CERTIFICATE).read_bytes()
        if not same_server and is_serving(data_dir):
            raise RightsError("the running server has other keys than the backup: stop it, and restore then")
        for lane in LANES:
            held.enter_context(named_lock(settings, lane)).take(wait=True)
        held.enter_context(ledger.ledger_lock(data_dir))
        live = held.enter_context(_open_or_set_aside(settings, now_s))

        with suppress(DamagedError):  # The file then has to do alone.
            ledger.record(live)
        with suppress(FileNotFoundError):
            shutil.copy(data_dir / ledger.FILE, folder)
        ledger.record(copy)
        with suppress(DamagedError), live.read() as present, copy.write() as connection:
            if same_server or not has_keys:
                copies.carry_over(present, connection)
        with copy.write() as connection:
            releases.note_offer_changed(connection)

        copies.replace_content(live, copy)
        if has_keys and not same_server:
            (data_dir / "keys").rename(data_dir / f"keys.replaced-{now_s}")
        (data_dir / "keys").mkdir(mode=0o700, exist_ok=True)
        for key in (folder / "keys").iterdir():
            key.replace(data_dir / "keys" / key.name)
        ledger.record(live)
    return created_s


def _unpack(path: Path, folder: Path) -> int:
    try:
        with ZipFile(path) as archive:
            about = json.loads(archive.read(_ABOUT))
            if about["version"] > VERSION:
                raise RightsError(f"a newer PocketRec wrote {path}: upgrade this one")
            for name in _FILES:
                Path(archive.extract(name, folder)).chmod(0o600)
            return int(about["created_s"])
    except (BadZipFile, EOFError, LookupError, TypeError, ValueError, zlib.error) as error:
        raise RightsError(f"{path} is not a whole backup of PocketRec, so nothing was changed ({error})") from error


def _open_or_set_aside(settings: Settings, now_s: int) -> Store:
    try:
        return Store(settings)
    except DamagedError as error:
        if settings.database_url or is_serving(settings.data_dir):
            raise RightsError(f"{error}: stop the server, move that database away, and restore then") from error
    for file in settings.data_dir.glob(f"{database.FILE}*"):
        file.rename(file.with_name(f"damaged-{now_s}-{file.name}"))
    return Store(settings)


@contextmanager
def _workspace(data_dir: Path) -> Iterator[Path]:
    """Always the same folder, so that what a killed command left behind goes with the next."""
    folder = data_dir / "copying"
    with FileLock(data_dir / "copying.lock", mode=0o600):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(mode=0o700)
        try:
            yield folder
        finally:
            shutil.rmtree(folder)
