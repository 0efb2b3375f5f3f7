"""`notify`: the list as a notification."""

import click

from pocketrec_agent import notifications
from pocketrec_agent.errors import AgentError
from pocketrec_agent.recommender import Recommender
from pocketrec_agent.settings import Settings


@click.command()
@click.pass_obj
def notify(settings: Settings) -> None:
    """Show the best three items for here and now as a notification."""
    with Recommender(settings) as recommender:
        listing = recommender.recommend(notifications.SHOWN)
    if not listing:
        raise AgentError(" ".join(["there is nothing to recommend.", *listing.notes]))
    notifications.notify(listing)
