"""What tests of faults look at before and after."""

from pocketrec_agent import Recommender
from pocketrec_agent.clock import Stamp
from pocketrec_agent.store.database import Database
from pocketrec_agent.store.outbox import Outbox
from tests.support.cafes import HERE, NOON


def listed(agent):
    with Recommender(agent.folder) as recommender:
        results = [(result.item, result.score) for result in recommender.recommend(at=HERE, time=NOON)]
    assert results
    return results


def queue(agent, items, stamp=None):
    body = {"kind": "feedback", "offset": 0, "action": "choose"}
    with Database(agent.folder) as database:
        Outbox(database, 10**6).add([(stamp or Stamp.now(), body | {"item": item}) for item in items])
