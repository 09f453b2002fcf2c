"""What trees, networks and linear models minimise: a loss for each row, of its outputs f.

Arrays have the shape (outputs, rows) and are float32. f = 0 predicts the mean.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hetk_cli.auto.gp.likelihoods import (
    Gaussian,
    LogGaussian,
    StudentT,
    positive_mean,
    student_weights,
    tweedie_losses,
)
from hetk_cli.auto.link import Link
from hetk_cli.encoding.rows import Index
from hetk_cli.targets.numbers import Amount
from hetk_cli.targets.scores import scores_of
from hetk_cli.targets.targets import Targets

_HIGHEST = 30  # of a logit or a logarithm, so that a float32 can hold its exponential's square
_NO_THETA = np.empty(0)  # the links of the likelihoods of numbers have no parameters


@dataclass(frozen=True, eq=False)
class Objective(ABC):
    """The targets `y` in the terms of the loss, and the `link` that turns f into scores."""

    y: np.ndarray
    weights: np.ndarray
    link: Link
    unit: float = 1.0  # a penalty of this size weighs about as much as one row's evidence

    @classmethod
    def on(cls, columns: np.ndarray, targets: Targets, **fields: Any) -> "Objective":
        """The objective of these `columns`, of shape (rows, outputs), with the targets' weights."""
        y = np.ascontiguousarray(columns.T, np.float32)
        return cls(y=y, weights=targets.row_weights.astype(np.float32), **fields)

    def __getitem__(self, rows: Index) -> "Objective":
        y = np.ascontiguousarray(self.y[:, rows])
        return replace(self, y=y, weights=self.weights[rows])

    def derivatives(self, f: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weighted loss's gradients and curvatures."""
        gradients, curvatures = self._unweighted_derivatives(f)
        return gradients * self.weights, curvatures * self.weights

    def fill(self, f: np.ndarray, gradients: np.ndarray, curvatures: np.ndarray) -> np.ndarray:
        """Write the `derivatives` in place. Returns their absolute sums, of shape (2, outputs)."""
        gradients[:], curvatures[:] = self.derivatives(f)
        return np.array([np.abs(gradients).sum(axis=1), curvatures.sum(axis=1)], np.float64)

    @abstractmethod
    def errors(self, f: np.ndarray) -> np.ndarray:
        """One error for each row, by which held-out rows say when to stop."""

    @abstractmethod
    def _unweighted_derivatives(self, f: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...


class Squares(Objective):
    """(f − y)² / 2, on standardised targets."""

    @classmethod
    def of(cls, targets: Targets) -> Objective:
        standardised = Gaussian(targets)
        return cls.on(standardised.values, targets, link=standardised.link(_NO_THETA))

    def errors(self, f: np.ndarray) -> np.ndarray:
        return np.square(f - self.y)[0]

    def _unweighted_derivatives(self, f: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return f - self.y, np.ones_like(f)


class RobustSquares(Objective):
    """The loss of Student's t, as squares that weigh less the larger they are."""

    @classmethod
    def of(cls, targets: Targets) -> Objective:
        standardised = StudentT(targets)
        return cls.on(standardised.values, targets, link=standardised.link(_NO_THETA))

    def errors(self, f: np.ndarray) -> np.ndarray:
        return np.abs(f - self.y)[0]

    def _unweighted_derivatives(self, f: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        residuals = f - self.y
        weights = student_weights(residuals)
        return weights * residuals, weights


@dataclass(frozen=True, eq=False)
class Deviance(Objective):
    """Tweedie's deviance of the mean exp(f), for targets whose mean is 1."""

    power: float = 1.0

    @classmethod
    def of(cls, targets: Targets) -> Objective:
        assert isinstance(targets.kind, Amount)
        mean = np.array([positive_mean(targets)])
        y = targets.columns / mean
        dispersion = max(1.0, float(targets.average(np.square(y - 1))[0]))
        dispersion = targets.kind.known_dispersion(targets.values) or dispersion
        link = Link(centre=np.log(mean), scale=np.ones(1))
        return cls.on(y, targets, link=link, unit=dispersion, power=targets.kind.variance_power)

    def errors(self, f: np.ndarray) -> np.ndarray:
        return tweedie_losses(self.y[0], np.clip(f[0], -_HIGHEST, _HIGHEST), self.power)

    def _unweighted_derivatives(self, f: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        f = np.clip(f, -_HIGHEST, _HIGHEST)
        expected = np.exp((2 - self.power) * f)
        seen = self.y if self.power == 1 else self.y * np.exp((1 - self.power) * f)
        curvatures = (expected + seen) / 2  # under which no Newton step exceeds 2
        return expected - seen, curvatures


class Skewed(Deviance):
    """For a number with a long upper tail. Unlike squares of logarithms, it aims at the mean."""

    def errors(self, f: np.ndarray) -> np.ndarray:
        return np.square(np.exp(np.minimum(f, _HIGHEST)) - self.y)[0]


def squares_or_skewed(targets: Targets) -> Objective:
    """The objective for a plain number, going by the length of its upper tail."""
    link = LogGaussian(targets).link(_NO_THETA)
    if link.origin is None:
        return Squares.of(targets)
    above_origin = targets.columns - link.origin
    mean = targets.average(above_origin)
    link = replace(link, centre=np.log(mean), scale=np.ones(1))
    return Skewed.on(above_origin / mean, targets, link=link)


class LogLoss(Objective):
    """The log loss of classes. f is what a row's logits add to those of the base rates."""

    @classmethod
    def of(cls, targets: Targets) -> Objective:
        rates = np.bincount(targets.values, targets.weights) / len(targets)
        link = Link(centre=scores_of(rates), scale=np.ones(1))
        return cls.on(targets.columns, targets, link=link, unit=4 * np.mean(rates * (1 - rates)))

    def fill(self, f: np.ndarray, gradients: np.ndarray, curvatures: np.ndarray) -> np.ndarray:
        if len(f) > 1:
            return super().fill(f, gradients, curvatures)
        # Two classes take one compiled loop: threads would queue for the GIL between NumPy's steps.
        from hetk_cli.auto.trees.loops import logistic_derivatives

        with np.errstate(over="ignore"):
            odds = np.exp(f[0])
            base_odds, most_odds = np.exp([self.link.centre[0], _HIGHEST], dtype=np.float32)
        sums = logistic_derivatives(
            odds, base_odds, most_odds, self.y[0], self.weights, gradients[0], curvatures[0]
        )
        return np.array(sums)[:, None]

    def total(self, f: np.ndarray) -> float:
        """The weighted sum of the rows' losses, in nats."""
        p = self._probabilities(f.astype(np.float64))
        of_truth = (p * self.y).sum(axis=0) + ((1 - p[0]) * (1 - self.y[0]) if len(f) == 1 else 0)
        return float(-self.weights @ np.log(of_truth))

    def errors(self, f: np.ndarray) -> np.ndarray:
        """Brier's score. Log loss would stop at overconfidence, which the stack mends anyway."""
        return np.square(self._probabilities(f) - self.y).sum(axis=0)

    def _unweighted_derivatives(self, f: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        p = self._probabilities(f)
        return p - self.y, p * (1 - p)

    def _probabilities(self, f: np.ndarray) -> np.ndarray:
        logits = f + self.link.centre.astype(np.float32)[:, None]
        np.clip(logits, -_HIGHEST, _HIGHEST, out=logits)
        odds = np.exp(logits, out=logits)
        return odds / (1 + odds if len(f) == 1 else odds.sum(axis=0))
