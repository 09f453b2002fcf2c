"""Where a member that minimises an objective starts, and how its outputs become scores."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from hetk_cli.auto.gp.likelihoods import Normal
from hetk_cli.auto.link import Link
from hetk_cli.auto.members import MemberFit, MemberTask
from hetk_cli.auto.objectives import Objective
from hetk_cli.auto.treatments import treatment_of
from hetk_cli.auto.trend import Trend
from hetk_cli.models.predictors import Predictor, Wrapper
from hetk_cli.targets.scores import log_softmax
from hetk_cli.targets.targets import Targets

_NEWTON_STEPS = 4


@dataclass(frozen=True, eq=False)
class Linked(Wrapper):
    """Scores a row by link(the `predictor`'s outputs + any trend)."""

    predictor: Predictor
    link: Link
    trend: Trend | None = None

    def scores(self, rows: Any) -> np.ndarray:
        return self.scores_at(self._f(rows))[:, None]

    def covariances(self, rows: Any) -> np.ndarray | None:
        of_f = self.predictor.covariances(rows)
        if of_f is None:
            return None
        slopes = self.link.slopes(self._f(rows))
        return slopes * of_f * slopes.T

    def _f(self, rows: Any) -> np.ndarray:
        f = self.predictor.scores(rows)[:, 0]
        return f + self.trend(rows) if self.trend else f

    def scores_at(self, f: np.ndarray) -> np.ndarray:
        """The scores for f of shape (rows, outputs), which includes any trend."""
        scores = self.link(f.astype(np.float64))
        return log_softmax(scores) if f.shape[1] > 1 else scores


class StartingPoint(NamedTuple):
    """The objective, any trend, and each row's `f` by that trend, of shape (outputs, rows)."""

    objective: Objective
    trend: Trend | None
    f: np.ndarray

    @classmethod
    def of(
        cls,
        task: MemberTask,
        clock: int | None,
        objective_of: Callable[[Targets], Objective] | None = None,
    ) -> "StartingPoint":
        """With a `clock`, the training rows' trend along it is fitted by Newton's method.

        By default the objective is the one for the kind of target.
        """
        objective = (objective_of or treatment_of(task.targets.kind).objective)(task.targets)
        f = np.zeros_like(objective.y)
        if clock is None:
            return cls(objective, trend=None, f=f)

        train = task.split.train
        for _ in range(_NEWTON_STEPS):
            gradients, curvatures = objective[train].derivatives(f[:, train])
            variances = 1 / (curvatures[0] + 1e-9)
            sites = Normal((f[:, train] - gradients * variances).T, variances)
            trend = Trend.fit(clock, task.feature_map, task.features[train], sites)
            f = trend(task.features).T.astype(np.float32)
        return cls(replace(objective, link=objective.link.without_ceiling()), trend=trend, f=f)

    @property
    def outputs(self) -> int:
        return len(self.f)

    def member_fit(self, predictor: Predictor, held_out: np.ndarray) -> MemberFit:
        """The result for a `predictor` of what f adds to the start, and the test rows' whole f."""
        linked = Linked(predictor, link=self.objective.link, trend=self.trend)
        return MemberFit(predictor=linked, held_out=linked.scores_at(held_out))
