"""The state of a device, for its owner and for its server."""

from typing import Any

from pocketrec_agent.assigned import assigned
from pocketrec_agent.identity import Identity, is_kiosk
from pocketrec_agent.locks import service_is_running
from pocketrec_agent.releases.installed import Installed
from pocketrec_agent.settings import Settings
from pocketrec_agent.store.database import Database
from pocketrec_agent.store.queued import queued_count


def health(settings: Settings, database: Database) -> dict[str, Any]:
    """What a heartbeat tells the server."""
    return {
        "queued": queued_count(database),
        "dropped": {"samples": 0, "feedback": 0} | database.get("dropped", {}),
        "release": Installed(settings.data_dir).versions() or None,
        "release_error": database.get("release_error"),
        "rebuilt_s": database.get("rebuilt_s"),
    }


def device_status(settings: Settings) -> dict[str, Any]:
    identity = Identity.joined(settings)
    running = service_is_running(settings.data_dir)
    with Database(settings.data_dir) as database:
        return {
            "data_dir": str(settings.data_dir),
            "device": identity and identity.device,
            "user": identity and identity.user,
            "kiosk": is_kiosk(settings.data_dir),
            "server": identity and f"{identity.host}:{identity.device_port}",
            "assigned": assigned(settings.data_dir),
            "running": running,
            "connected": running and database.get("connected", False),
            "problem": database.get("problem"),
            "synced_s": database.get("synced_s"),
            "clock_error_s": database.get("clock_error_s"),
            "sharing": database.get("sharing"),
        } | health(settings, database)
