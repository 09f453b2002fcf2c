"""What trees and networks minimise: a loss for each row, of its outputs f.

Arrays have the shape (outputs, rows) and are float32. f = 0 predicts the mean.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hetk_cli.auto.gp.likelihoods import (
    Gaussian,
    Link,
    LogGaussian,
    Normal,
    Student,
    positive_mean,
    student_weights,
    tweedie_losses,
)
from hetk_cli.auto.members import MemberJob
from hetk_cli.auto.trend import Trend
from hetk_cli.data.roles.likelihood import WITH_LOG_LINK
from hetk_cli.encoding.rows import Index
from hetk_cli.models.predictors import Predictor, Wrapper
from hetk_cli.storable import storable
from hetk_cli.targets.metrics import TWEEDIE_POWER
from hetk_cli.targets.scores import log_softmax, scores_of
from hetk_cli.targets.targets import Targets

_HIGHEST = 30  # of a logit or a logarithm, so that a float32 can hold its exponential's square
_TREND_STEPS = 4


@dataclass(frozen=True, eq=False)
class Objective(ABC):
    """A penalty of `unit` weighs about as much as one row's evidence."""

    y: np.ndarray
    weights: np.ndarray
    link: Link
    unit: float = 1.0

    def __getitem__(self, rows: Index) -> "Objective":
        y = np.ascontiguousarray(self.y[:, rows])
        return replace(self, y=y, weights=self.weights[rows])

    def derivatives(self, f: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weighted loss's gradient and curvature."""
        gradients, curvatures = self._derivatives(f)
        return gradients * self.weights, curvatures * self.weights

    def fill(self, f: np.ndarray, gradients: np.ndarray, curvatures: np.ndarray) -> np.ndarray:
        """With the `derivatives`. Returns the sums of their sizes, of shape (2, outputs)."""
        gradients[:], curvatures[:] = self.derivatives(f)
        return np.array([np.abs(gradients).sum(axis=1), curvatures.sum(axis=1)], np.float64)

    @abstractmethod
    def _derivatives(self, f: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...

    @abstractmethod
    def errors(self, f: np.ndarray) -> np.ndarray:
        """One for each row, by which held-out rows say when to stop."""


class Squares(Objective):
    def _derivatives(self, f: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return f - self.y, np.ones_like(f)

    def errors(self, f: np.ndarray) -> np.ndarray:
        return np.square(f - self.y)[0]


class Robust(Objective):
    """Student's t, as reweighted squares."""

    def _derivatives(self, f: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        weights = student_weights(residuals := f - self.y)
        return weights * residuals, weights

    def errors(self, f: np.ndarray) -> np.ndarray:
        return np.abs(f - self.y)[0]


@dataclass(frozen=True, eq=False)
class Deviance(Objective):
    """Tweedie's, for the mean exp(f). The curvature is one under which no step exceeds 2."""

    power: float = 1.0

    def _derivatives(self, f: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        f = np.clip(f, -_HIGHEST, _HIGHEST)
        expected = np.exp((2 - self.power) * f)
        seen = self.y if self.power == 1 else self.y * np.exp((1 - self.power) * f)
        return expected - seen, (expected + seen) / 2

    def errors(self, f: np.ndarray) -> np.ndarray:
        return tweedie_losses(self.y[0], np.clip(f[0], -_HIGHEST, _HIGHEST), self.power)


class Skewed(Deviance):
    """For a long upper tail. Unlike squares of logarithms, it aims at the mean."""

    def errors(self, f: np.ndarray) -> np.ndarray:
        return np.square(np.exp(np.minimum(f, _HIGHEST)) - self.y)[0]


class LogLoss(Objective):
    def fill(self, f: np.ndarray, gradients: np.ndarray, curvatures: np.ndarray) -> np.ndarray:
        """For two classes in one loop: threads would queue for the GIL between NumPy's steps."""
        if len(f) > 1:
            return super().fill(f, gradients, curvatures)
        from hetk_cli.auto.trees.loops import logistic_derivatives

        with np.errstate(over="ignore"):
            odds, (base, most) = np.exp(f[0]), np.exp([self.link.centre[0], _HIGHEST], dtype="f4")
        given = odds, base, most, self.y[0], self.weights, gradients[0], curvatures[0]
        return np.array(logistic_derivatives(*given))[:, None]

    def _derivatives(self, f: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        p = self._probabilities(f)
        return p - self.y, p * (1 - p)

    def errors(self, f: np.ndarray) -> np.ndarray:
        """Brier's score. Log loss would stop at overconfidence, which the stack mends anyway."""
        return np.square(self._probabilities(f) - self.y).sum(axis=0)

    def _probabilities(self, f: np.ndarray) -> np.ndarray:
        logits = f + self.link.centre.astype(np.float32)[:, None]
        odds = np.exp(np.clip(logits, -_HIGHEST, _HIGHEST, out=logits), out=logits)
        return odds / (1 + odds if len(f) == 1 else odds.sum(axis=0))


def objective_for(targets: Targets) -> Objective:
    def made(kind: Any, y: np.ndarray, *more: Any) -> Objective:
        return kind(np.ascontiguousarray(y.T, "f4"), targets.row_weights.astype("f4"), *more)

    y, one = targets.columns, np.ones(1)
    if targets.classes:
        rates = np.bincount(targets.values, targets.weights) / len(targets)
        return made(LogLoss, y, Link(scores_of(rates), one), 4 * np.mean(rates * (1 - rates)))
    if targets.likelihood in WITH_LOG_LINK:
        mean = np.array([positive_mean(targets)])
        y = y / mean
        power = 1.0 if targets.likelihood == "poisson" else TWEEDIE_POWER
        dispersion = max(1.0, float(targets.average(np.square(y - 1))[0]))
        return made(Deviance, y, Link(np.log(mean), one), dispersion, power)
    if targets.likelihood == "student":
        return made(Robust, (own := Student(targets)).values, own.link(one))
    if (link := LogGaussian(targets).link(one)).origin is None:
        return made(Squares, (plain := Gaussian(targets)).values, plain.link(one))
    mean = targets.average(y - link.origin)
    return made(Skewed, (y - link.origin) / mean, replace(link, centre=np.log(mean), scale=one))


@storable
@dataclass(frozen=True, eq=False)
class Linked(Wrapper):
    """Scores, from a `predictor` of f less any `trend`."""

    predictor: Predictor
    link: Link
    trend: Trend | None = None

    def scores(self, rows: Any) -> np.ndarray:
        f = self.predictor.scores(rows)[:, 0]
        return self.of(f + self.trend(rows) if self.trend else f)[:, None]

    def of(self, f: np.ndarray) -> np.ndarray:
        """For f of shape (rows, outputs)."""
        scores = self.link(f.astype(np.float64))
        return log_softmax(scores) if f.shape[1] > 1 else scores


def starting_point(job: MemberJob, clock: int | None) -> tuple[Objective, Trend | None, np.ndarray]:
    """The objective; any trend along the `clock`, by Newton's method; and each row's f by that."""
    objective, train = objective_for(job.targets), job.split.train
    trend, f = None, np.zeros_like(objective.y)
    for _ in range(0 if clock is None else _TREND_STEPS):
        assert clock is not None
        gradients, curvatures = objective[train].derivatives(f[:, train])
        variances = 1 / (curvatures[0] + 1e-9)
        sites = Normal((f[:, train] - gradients * variances).T, variances)
        trend = Trend.fit(clock, job.feature_map, job.features[train], sites)
        f = trend(job.features).T.astype(np.float32)
    if trend:
        objective = replace(objective, link=objective.link.without_ceiling())
    return objective, trend, f
