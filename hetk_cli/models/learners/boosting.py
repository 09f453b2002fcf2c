"""The yardstick: scikit-learn's histogram gradient boosting, on raw rows."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from scipy.special import log_softmax

from hetk_cli.encoding.base import Encoder
from hetk_cli.encoding.rows import Rows
from hetk_cli.encoding.target_means import TargetMeans
from hetk_cli.models.learners.base import Fit, Job, Learner
from hetk_cli.parameters import Count, Positive
from hetk_cli.solvers.limits import Deadline
from hetk_cli.solvers.solution import Report

_MOST_LEVELS = 254  # that it can split on; columns with more are target-encoded


@dataclass(frozen=True, eq=False)
class Trees:
    model: Any
    counts: list[int]
    is_wide: np.ndarray
    encoder: Encoder

    def scores(self, rows: Rows) -> np.ndarray:
        encoded = self.encoder.transform(_wide_part(rows, self.is_wide))
        return self.staged(_matrix(rows, self.is_wide, encoded))

    def staged(self, matrix: np.ndarray) -> np.ndarray:
        stages = getattr(self.model, "staged_decision_function", self.model.staged_predict)(matrix)
        wanted = [stage for count, stage in enumerate(stages, 1) if count in self.counts]
        scores = np.stack(wanted, axis=1).reshape(len(matrix), len(wanted), -1)
        return scores if scores.shape[-1] == 1 else log_softmax(scores, axis=-1)


@dataclass(frozen=True)
class Boosting(Learner):
    path, own_encoding, has_probabilities, can_be_saved = "trees", "native", True, False
    trees: Count = 100
    learning_rate: Positive = 0.1
    leaves: Annotated[int, Field(ge=2)] = 31

    def learn(self, job: Job) -> Fit:
        """One fit serves the whole path of tree counts."""
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        clock, rows = Deadline(job.limits.seconds), job.rows
        is_wide = np.array([len(np.unique(codes)) > _MOST_LEVELS for codes in rows.codes.T], bool)
        encoder, encoded = TargetMeans("none").fit(_wide_part(rows, is_wide), job.targets, job.seed)
        matrix = _matrix(rows, is_wide, encoded)
        matrix[:, np.isnan(matrix).all(axis=0)] = 0
        kind = (
            HistGradientBoostingClassifier if job.targets.classes else HistGradientBoostingRegressor
        )
        model = kind(
            learning_rate=self.learning_rate,
            max_iter=int(job.path[-1]),
            max_leaf_nodes=self.leaves,
            min_samples_leaf=int(np.clip(len(rows) // 30, 2, 20)),  # 20 stunts tiny tables
            categorical_features=np.arange(matrix.shape[1]) < (~is_wide).sum(),
            early_stopping=False,
            random_state=job.seed,
        )
        model.fit(matrix, job.targets.values, job.weights if self.class_weight else None)
        trees = Trees(model, [int(count) for count in job.path], is_wide, encoder)
        shares = np.diff(job.path, prepend=0) / job.path[-1]
        reports = [Report("boosting", True, clock.elapsed * share) for share in shares]
        return Fit(trees, reports, trees.staged(matrix))


def _wide_part(rows: Rows, is_wide: np.ndarray) -> Rows:
    return Rows.of(rows.numbers[:, :0], rows.codes[:, is_wide])


def _matrix(rows: Rows, is_wide: np.ndarray, encoded: Rows) -> np.ndarray:
    return np.hstack([rows.codes[:, ~is_wide], rows.numbers, encoded.numbers])
