"""The `auto` model: one fit that needs no grid. docs/auto.md says how it works."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hetk_cli.encoding.rows import Rows
from hetk_cli.encoding.targets import Targets
from hetk_cli.kernels.elementary import Linear
from hetk_cli.learnt import encoding, predictor  # noqa: F401  (a model file needs their classes)
from hetk_cli.models.learners.base import Fit, Job, Learner
from hetk_cli.parameters import Count
from hetk_cli.solvers.limits import Limits

_ROWS_WARPED_AT_ONCE = 5000


@dataclass(frozen=True)
class Auto(Learner):
    own_encoding, has_probabilities, is_calibrated = "learnt", True, True
    allocates_often = True
    metric_steps: Count | None = None

    def learn(self, job: Job) -> Fit:
        from hetk_cli.learnt.fitting.ensemble import fit_ensemble

        return fit_ensemble(job, self.metric_steps)

    def warm_up(self) -> None:
        values = np.arange(12)
        rows, targets = Rows.of(values[:, None] / 2, values[:, None] % 3), Targets(values % 2, 2)
        job = Job(Linear(), rows, targets, targets.row_weights, [1], Limits())
        Auto(metric_steps=1).learn(job).predictor.scores(rows)

    def least_memory(self, row_bytes: float, targets: Targets, points: int) -> float:
        warped = 10 * row_bytes * min(1, _ROWS_WARPED_AT_ONCE / len(targets))
        return super().least_memory(row_bytes, targets, points) + warped

    def guess_seconds(self, rows: int, path: Sequence[float]) -> float:
        return min(0.5 + 1.2e-3 * rows, 25 + 2e-4 * rows)
