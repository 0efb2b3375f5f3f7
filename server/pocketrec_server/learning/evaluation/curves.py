"""ROC and precision-recall curves."""

from dataclasses import dataclass

import numpy as np

from pocketrec_server.learning.dataset import Array

DRAWN_POINTS = 100


@dataclass(frozen=True)
class Outcomes:
    """How many relevant and irrelevant items got each score. Folds are pooled by adding."""

    scores: Array
    positives: Array
    negatives: Array

    def __add__(self, other: Outcomes) -> Outcomes:
        return Outcomes(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))

    def __bool__(self) -> bool:
        return bool(self.positives.any() and self.negatives.any())

    def points(self) -> dict[str, Array]:
        """The rates at each distinct score, from the highest down."""
        occurs = self.positives + self.negatives > 0
        _, level = np.unique(-self.scores[occurs], return_inverse=True)
        true, false = (np.bincount(level, counts[occurs]).cumsum() for counts in (self.positives, self.negatives))
        return {"false_positive_rate": false / false[-1], "recall": true / true[-1], "precision": true / (true + false)}

    def areas(self) -> dict[str, float]:
        points = self.points()
        recall, false_rate = np.r_[0, points["recall"]], np.r_[0, points["false_positive_rate"]]
        return {
            "roc_auc": float(np.trapezoid(recall, false_rate)),
            "average_precision": float(np.diff(recall) @ points["precision"]),
        }

    def drawn(self, complete: bool) -> dict[str, list[float]]:
        """Enough points to draw. Unless `complete`, the lowest score stands for "not listed" and is left out."""
        points = self.points()
        length = points["recall"] + points["false_positive_rate"]
        kept = np.unique(np.searchsorted(length, np.linspace(0, 2, DRAWN_POINTS)))
        return {name: values[kept if complete else slice(-1)].tolist() for name, values in points.items()}
