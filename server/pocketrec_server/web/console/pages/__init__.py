"""A blueprint for each area of the console."""

from pocketrec_server.web.console.pages import (
    administration,
    catalogue,
    context,
    devices,
    invitations,
    models,
    overview,
    people,
    preview,
    releases,
    results,
    upload,
)

_AREAS = (overview, devices, invitations, catalogue, upload, people, context, models, releases, preview, results)
BLUEPRINTS = [area.blueprint for area in (*_AREAS, administration)]
