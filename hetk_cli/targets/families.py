"""Families of predictive distributions, and those that counts and amounts have of their own."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy

from hetk_cli.targets.quantile_tables import (
    TABLE_MASSES,
    TABLE_SCORES,
    effective_size,
    interval_reach,
    quantile_table,
)

if TYPE_CHECKING:
    from hetk_cli.targets.targets import Targets

FEWEST_ROWS = 10  # that are held out, from which a distribution can be learnt
_MOST_EXCESS = 2.0  # the factor by which a distribution's mean may exceed the prediction


class Family(ABC):
    """Gives each row a distribution, from its `predicted` mean and perhaps its `raw` cells."""

    is_discrete = False
    rests_on_rows = True  # whether its tails are only as sure as its held-out rows are many
    is_multiplicative = False  # whether a column's effect is a factor on the mean

    @abstractmethod
    def quantiles(self, raw: Any, predicted: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """The quantiles at these levels, of shape (rows, levels)."""

    @abstractmethod
    def std(self, raw: Any, predicted: np.ndarray) -> np.ndarray:
        """Each row's standard deviation."""

    def moved_quantiles(
        self, raw: Any, predicted: np.ndarray, levels: np.ndarray, moves: np.ndarray
    ) -> np.ndarray:
        """As `quantiles`, but each level has its own move of the mean."""
        return self.quantiles(raw, predicted, levels) + moves


class FamilyOfMeans(Family):
    """One in which the mean settles the whole distribution. A move is a factor's logarithm."""

    is_multiplicative = True

    @abstractmethod
    def at_means(self, means: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """The quantiles, where `means` and `levels` are broadcast together."""

    @abstractmethod
    def widened(self, factor: float) -> FamilyOfMeans:
        """With so many times the spread, in the part of it that held-out errors had to show."""

    def allowing_for_periods(self, predicted: np.ndarray, targets: Targets) -> FamilyOfMeans:
        """Widen it as far as the errors of one period were alike, and so vouch for less."""
        if targets.times is None:
            return self
        size = effective_size(targets.values - predicted, targets)
        return self.widened(interval_reach(size) / interval_reach(len(targets)))

    def quantiles(self, raw: Any, predicted: np.ndarray, levels: np.ndarray) -> np.ndarray:
        return self.at_means(predicted[:, None], levels)

    def moved_quantiles(
        self, raw: Any, predicted: np.ndarray, levels: np.ndarray, moves: np.ndarray
    ) -> np.ndarray:
        return self.at_means(predicted[:, None] * np.exp(moves), levels)


@dataclass(frozen=True, eq=False)
class NegativeBinomial(FamilyOfMeans):
    """A count of mean μ has the variance μ·(1 + linear + quadratic·μ)."""

    linear: float
    quadratic: float
    is_discrete = True

    @classmethod
    def fit(cls, predicted: np.ndarray, targets: Targets, growth: np.ndarray) -> NegativeBinomial:
        """The likeliest one at no horizon. Each row's horizon widened its spread by `growth`."""
        counts = targets.values
        gammaln = scipy.special.gammaln

        def loss(log_parameters: np.ndarray) -> float:
            n, p = cls(*np.exp(log_parameters))._parameters(predicted, growth)
            logs = gammaln(counts + n) - gammaln(n) + n * np.log(p) + counts * np.log1p(-p)
            return -float(targets.average(logs))

        best = scipy.optimize.minimize(loss, [-1, -1], method="Nelder-Mead", bounds=[(-12, 25)] * 2)
        linear, quadratic = np.exp(best.x)
        return cls(linear=float(linear), quadratic=float(quadratic))

    def at_means(self, means: np.ndarray, levels: np.ndarray) -> np.ndarray:
        n, p = self._parameters(means)
        return scipy.stats.nbinom.ppf(levels, n, p)

    def widened(self, factor: float) -> NegativeBinomial:
        return NegativeBinomial(self.linear * factor**2, self.quadratic * factor**2)

    def std(self, raw: Any, predicted: np.ndarray) -> np.ndarray:
        _, p = self._parameters(predicted)
        return np.sqrt(np.maximum(predicted, 0) / p)

    def _parameters(
        self, predicted: np.ndarray, growth: np.ndarray | float = 1.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """SciPy's n and p, for a spread that has grown by this factor."""
        mean = np.maximum(predicted, 1e-9)  # of a count, which has no unit
        excess = (self.linear + self.quadratic * mean) * growth**2 + (growth**2 - 1)
        return mean / excess, 1 / (1 + excess)


@dataclass(frozen=True, eq=False)
class Hurdle(FamilyOfMeans):
    """An amount that is 0 by some chance, and otherwise has a distribution of any shape.

    An amount of mean μ is above zero with the chance p = 1 − exp(−(μ / unit)^power), as a sum of a
    Poisson number of claims is. It is then μ/p times a ratio, whose logarithm has the `table`.
    """

    unit: float
    power: float
    table: np.ndarray

    @classmethod
    def fit(cls, predicted: np.ndarray, targets: Targets, growth: np.ndarray) -> Hurdle:
        """The one at no horizon. Each row's horizon widened its spread by `growth`."""
        grown = cls._as_observed(predicted, targets)
        if (growth == 1).all():
            return grown
        medians = grown.at_means(predicted, np.array(0.5))
        drawn_in = medians + (targets.values - medians) / growth
        amounts = np.where(targets.values > 0, drawn_in, 0)
        return cls._as_observed(predicted, replace(targets, values=amounts))

    @classmethod
    def _as_observed(cls, predicted: np.ndarray, targets: Targets) -> Hurdle:
        is_paid = targets.values > 0
        paid = targets.values[is_paid]
        weights = targets.with_unit_weights().row_weights
        hurdle = cls._of_chances(predicted, is_paid, weights, usual_amount=float(paid.mean()))

        log_ratios = np.log(paid / hurdle._sizes(predicted[is_paid]))
        table = quantile_table(log_ratios, weights[is_paid], rows=len(paid))
        log_mean_ratio = np.log(np.exp(table) @ TABLE_MASSES)
        return replace(hurdle, table=table - max(log_mean_ratio - np.log(_MOST_EXCESS), 0))

    @classmethod
    def _of_chances(
        cls, predicted: np.ndarray, is_paid: np.ndarray, weights: np.ndarray, usual_amount: float
    ) -> Hurdle:
        """One with the likeliest `unit` and `power`, and no table of its own yet."""

        def at(point: np.ndarray) -> Hurdle:
            unit = usual_amount * float(np.exp(point[0]))
            return cls(unit=unit, power=float(point[1]), table=TABLE_SCORES)

        def loss(point: np.ndarray) -> float:
            chances = at(point)._chances(predicted)
            logs = np.log(np.where(is_paid, chances, 1 - chances) + 1e-12)
            return -float(weights @ logs) + 2 * (point[1] - 0.5) ** 2  # Tweedie's power, as a prior

        bounds = [(-30, 30), (0.05, 1)]
        return at(scipy.optimize.minimize(loss, [0, 0.5], method="Nelder-Mead", bounds=bounds).x)

    def at_means(self, means: np.ndarray, levels: np.ndarray) -> np.ndarray:
        among_paid = 1 - (1 - levels) / self._chances(means)
        scores = scipy.special.ndtri(np.maximum(among_paid, 0))
        log_ratios = np.interp(scores, TABLE_SCORES, self.table)
        return (among_paid > 0) * self._sizes(means) * np.exp(log_ratios)

    def widened(self, factor: float) -> Hurdle:
        median = np.interp(0, TABLE_SCORES, self.table)
        return replace(self, table=median + factor * (self.table - median))

    def std(self, raw: Any, predicted: np.ndarray) -> np.ndarray:
        chances = self._chances(predicted)
        mean, mean_square = np.exp(np.outer([1, 2], self.table)) @ TABLE_MASSES
        variances = chances * mean_square - np.square(chances * mean)
        return self._sizes(predicted) * np.sqrt(np.maximum(variances, 0))

    def _chances(self, predicted: np.ndarray) -> np.ndarray:
        """That each amount is above zero."""
        return -np.expm1(-(np.maximum(predicted / self.unit, 1e-30) ** self.power))

    def _sizes(self, predicted: np.ndarray) -> np.ndarray:
        """The mean of each amount, given that it is above zero."""
        return np.maximum(predicted, 1e-30 * self.unit) / self._chances(predicted)
