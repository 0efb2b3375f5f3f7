"""The admin console. Each area is a blueprint, and every route needs a login unless it is marked `public`."""

from pocketrec_server.web.console.app import create_app

__all__ = ["create_app"]
