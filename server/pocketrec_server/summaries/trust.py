"""Edge and node trust and influence, over every stored edge."""

import numpy as np

from pocketrec_server.importing.datasets import dataset_in
from pocketrec_server.learning.dataset import pair_keys
from pocketrec_server.learning.models import feedback
from pocketrec_server.learning.models.social_trust import SocialTrust
from pocketrec_server.store import snapshot
from pocketrec_server.store.database import Connection
from pocketrec_server.summaries.shapes import Standing


def summarise(connection: Connection) -> Standing | None:
    data = dataset_in(connection)
    if not (len(data.events) and feedback.trust(data).nnz):
        return None
    model = SocialTrust()
    model.fit(data)
    ids = snapshot.users(connection)["id"].to_numpy()
    user, trusted = model.friends.nonzero()
    keys = pair_keys(ids[user], ids[trusted])
    order = np.argsort(keys)
    edges = (np.asarray(matrix.tocsr()[user, trusted])[order] for matrix in (model.edge_trust, model.edge_influence))
    return Standing(ids, model.node_trust[:-1], model.node_influence[:-1], keys[order], *edges)
