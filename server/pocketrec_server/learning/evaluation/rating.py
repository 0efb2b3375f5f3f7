"""Judging predicted ratings."""

import numpy as np

from pocketrec_server.learning.dataset import Array, Events
from pocketrec_server.learning.evaluation.curves import Outcomes
from pocketrec_server.learning.evaluation.measures import Measure
from pocketrec_server.learning.evaluation.plan import EvaluationError
from pocketrec_server.learning.models.base import Cases, Model, Predictions

#: An error of this share of the scale, 3 points on 1 to 5, turns the person's opinion round.
REVERSAL = 0.75


class RatingTest:
    """The held-out ratings of a fold. `groups` are masks of them, and `size` is the number of users plus one."""

    def __init__(self, test: Events, groups: dict[str, Array], size: int, scale: tuple[float, float], threshold: float):
        rated = np.isfinite(test.rating)
        self.test, self.size, self.scale, self.threshold = test.take(rated), size, scale, threshold
        self.groups = {name: mask[rated] for name, mask in groups.items()}
        self.cases = Cases.of(self.test)

    def judge(self, model: Model, cases: Cases) -> tuple[dict[tuple[str, str], Measure], Outcomes]:
        """Measures by metric and group, and the outcomes for the curves."""
        values, covered = Predictions.of(model.predict(cases, self.test.item.copy()))
        values = np.asarray(values, float)
        if values.shape != (len(cases),) or not np.isfinite(values).all():
            raise EvaluationError(f"predict must give a finite number for each of the {len(cases):,} cases")
        (low, high), truth = self.scale, self.test.rating.astype(float)
        error = np.abs(values.clip(low, high) - truth)
        metrics = {
            "rmse": (error**2, 1),
            "mae": (error, 1),
            "weighted_error": (error, np.abs(truth - (low + high) / 2)),
            "reversal_rate": (error >= REVERSAL * (high - low), 1),
            "pair_coverage": (covered, 1),
        }
        measures = {
            (metric, group): Measure.of(self.test.user, self.size, amounts, weights * mask, root=metric == "rmse")
            for metric, (amounts, weights) in metrics.items()
            for group, mask in self.groups.items()
        }
        return measures, Outcomes(values, truth >= self.threshold, truth < self.threshold)
