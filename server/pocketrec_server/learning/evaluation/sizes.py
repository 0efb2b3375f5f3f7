"""How much a model makes a device download."""

import numpy as np

from pocketrec_server.learning.crowd import Crowd
from pocketrec_server.learning.dataset import Dataset
from pocketrec_server.learning.export.catalogue import build_catalogue
from pocketrec_server.learning.export.release import Release, Repeats
from pocketrec_server.learning.models.base import Model
from pocketrec_server.learning.models.default import Default
from pocketrec_server.learning.models.shipping import exported
from pocketrec_server.learning.training import Trained

_PROFILES = 50


class ReleaseSizes:
    """For models fitted to `data`. The catalogue is the same for all of them, and is not counted."""

    def __init__(self, data: Dataset) -> None:
        self.crowd, self.catalogue = Crowd(data), build_catalogue(data, 0)

    def __call__(self, model: Model) -> dict[str, float]:
        """The bytes of the model part, and the mean of some users' profiles, as they travel."""
        data = self.crowd.dataset
        users = np.unique(np.linspace(0, len(data.users) - 1, min(_PROFILES, len(data.users)), dtype=int))
        release: Trained | Release
        if isinstance(model, Default):
            release = model.trained
        elif model.has("scores"):
            scorer, predictor = exported(model, data, users)
            release = Release(self.crowd, self.catalogue, scorer, Repeats(bool(model.repeats), {}), predictor)
        else:
            return {}
        profiles = [len(release.profile(user).shipped()) for user in users.tolist()]
        return {"model_bytes": len(release.model.shipped()), "profile_bytes": sum(profiles) / max(len(profiles), 1)}
