"""Three forms of distribution: for numbers, for counts, and for amounts that are often zero."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np
import scipy

from hetk_cli.encoding.rows import Rows
from hetk_cli.storable import storable
from hetk_cli.targets.targets import Targets
from hetk_cli.uncertainty.error_scale import ErrorScale

_Z = np.linspace(-4, 4, 65)  # a table has the quantiles at these normal scores
_MASSES = np.exp(-np.square(_Z) / 2) * (np.abs(_Z) <= 3)
_MASSES /= _MASSES.sum()
_MOST_EXCESS = 2.0
_FEWEST_PERIODS = 4  # that held-out periods count as, however alike their errors
_ROWS_OF_A_KNOT, _MOST_KNOTS = 100, 12
# Imagined rows: at each knot, with the errors of all predictions; and with those mirrored.
_POOLED_ROWS, _MIRRORED_ROWS = 100, 40


class Family(ABC):
    is_discrete = False
    is_multiplicative = False  # whether a column's effect is a factor on the mean

    @abstractmethod
    def quantiles(self, raw: Rows, predicted: np.ndarray, levels: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def std(self, raw: Rows, predicted: np.ndarray) -> np.ndarray: ...

    def moved_quantiles(
        self, raw: Rows, predicted: np.ndarray, levels: np.ndarray, moves: np.ndarray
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
    def widened(self, factor: float) -> "FamilyOfMeans":
        """With so many times the spread, in the part of it that held-out errors had to show."""

    def allowing_for_periods(self, predicted: np.ndarray, targets: Targets) -> "FamilyOfMeans":
        """Wider, as far as the held-out errors of one period were alike, and so vouch for less."""
        if targets.times is None:
            return self
        size = _effective_size(targets.values - predicted, targets)
        return self.widened(_reach(size) / _reach(len(targets)))

    def quantiles(self, raw: Rows, predicted: np.ndarray, levels: np.ndarray) -> np.ndarray:
        return self.at_means(predicted[:, None], levels)

    def moved_quantiles(
        self, raw: Rows, predicted: np.ndarray, levels: np.ndarray, moves: np.ndarray
    ) -> np.ndarray:
        return self.at_means(predicted[:, None] * np.exp(moves), levels)


@storable
@dataclass(frozen=True, eq=False)
class LocationScale(Family):
    """y = prediction + scale·ratio. The ratio's quantiles have a `table` for each knot of the
    prediction, so that skew can change along it.

    They are those of held-out ratios, as in conformal prediction (Lei et al., Distribution-Free
    Predictive Inference for Regression, 2018, section 5.2).
    """

    scale: ErrorScale
    knots: np.ndarray
    table: np.ndarray

    @classmethod
    def fit(
        cls, scale: ErrorScale, ratios: np.ndarray, predicted: np.ndarray, targets: Targets
    ) -> "LocationScale":
        size = _effective_size(ratios, targets)
        count = int(np.clip(size // _ROWS_OF_A_KNOT, 1, _MOST_KNOTS))
        knots = np.unique(np.quantile(predicted, (np.arange(count) + 0.5) / count))
        places, both, tables = np.interp(predicted, knots, range(len(knots))), [ratios, -ratios], []
        for knot in range(len(knots)):
            weights = np.maximum(1 - np.abs(places - knot), 0) + _POOLED_ROWS / size
            weights = np.outer([1, min(1, _MIRRORED_ROWS / size)], weights * targets.row_weights)
            tables.append(_table(np.ravel(both), weights.ravel(), len(ratios)))
        # Few units vouch for less than their rows would: as a normal prediction interval widens.
        # It does so around the middle half, since mirrored errors of one sign have no firm median.
        middles = np.array(tables)[:, np.abs(_Z) < 0.7].mean(axis=1, keepdims=True)
        return cls(scale, knots, middles + (tables - middles) * _reach(size) / _reach(len(ratios)))

    def quantiles(self, raw: Rows, predicted: np.ndarray, levels: np.ndarray) -> np.ndarray:
        at_knots = np.array([np.interp(normal_scores(levels), _Z, each) for each in self.table])
        ratios = np.column_stack([np.interp(predicted, self.knots, each) for each in at_knots.T])
        return predicted[:, None] + self.scale(raw, predicted)[:, None] * ratios

    def std(self, raw: Rows, predicted: np.ndarray) -> np.ndarray:
        variances = np.square(self.table - (self.table @ _MASSES)[:, None]) @ _MASSES
        return self.scale(raw, predicted) * np.interp(predicted, self.knots, np.sqrt(variances))


@storable
@dataclass(frozen=True, eq=False)
class NegativeBinomial(FamilyOfMeans):
    """A count of mean μ has the variance μ·(1 + linear + quadratic·μ)."""

    linear: float
    quadratic: float
    is_discrete = True

    @classmethod
    def fit(cls, predicted: np.ndarray, targets: Targets, growth: np.ndarray) -> "NegativeBinomial":
        """At no horizon. Each held-out row's horizon gave its spread the factor `growth`."""
        y, gammaln = targets.values, scipy.special.gammaln

        def loss(logs: np.ndarray) -> float:
            n, p = cls(*np.exp(logs))._parameters(predicted, growth)
            own = gammaln(y + n) - gammaln(n) + n * np.log(p) + y * np.log1p(-p)
            return -float(targets.average(own))

        best = scipy.optimize.minimize(loss, [-1, -1], method="Nelder-Mead", bounds=[(-12, 25)] * 2)
        return cls(*map(float, np.exp(best.x)))

    def at_means(self, means: np.ndarray, levels: np.ndarray) -> np.ndarray:
        return scipy.stats.nbinom.ppf(levels, *self._parameters(means))

    def widened(self, factor: float) -> "NegativeBinomial":
        return NegativeBinomial(self.linear * factor**2, self.quadratic * factor**2)

    def std(self, raw: Rows, predicted: np.ndarray) -> np.ndarray:
        return np.sqrt(np.maximum(predicted, 0) / self._parameters(predicted)[1])

    def _parameters(
        self, predicted: np.ndarray, growth: np.ndarray | float = 1.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """SciPy's n and p, for a spread that has grown by this factor."""
        mean = np.maximum(predicted, 1e-9)  # of a count, which has no unit
        excess = (self.linear + self.quadratic * mean) * growth**2 + (growth**2 - 1)
        return mean / excess, 1 / (1 + excess)


@storable
@dataclass(frozen=True, eq=False)
class Hurdle(FamilyOfMeans):
    """An amount of mean μ is above zero with the chance p = 1 − exp(−(μ / unit)^power), as a sum of
    a Poisson number of claims is. It is then μ/p times a ratio, whose logarithm has a `table`.
    """

    unit: float
    power: float
    table: np.ndarray

    @classmethod
    def fit(cls, predicted: np.ndarray, targets: Targets, growth: np.ndarray) -> "Hurdle":
        """At no horizon. Each held-out row's horizon gave its spread the factor `growth`."""
        grown = cls._as_observed(predicted, targets)
        if (growth == 1).all():
            return grown
        medians = grown.at_means(predicted, np.array(0.5))
        drawn_in = medians + (targets.values - medians) / growth
        amounts = np.where(targets.values > 0, drawn_in, 0)
        return cls._as_observed(predicted, replace(targets, values=amounts))

    @classmethod
    def _as_observed(cls, predicted: np.ndarray, targets: Targets) -> "Hurdle":
        y, is_paid = targets.values, targets.values > 0
        weights, mean = targets.with_unit_weights().row_weights, float(y[is_paid].mean())

        def loss(point: np.ndarray) -> float:
            p = cls(mean * np.exp(point[0]), point[1], _Z)._chances(predicted)
            own = np.log(np.where(is_paid, p, 1 - p) + 1e-12)
            return -float(weights @ own) + 2 * (point[1] - 0.5) ** 2  # Tweedie's power, as a prior

        bounds = [(-30, 30), (0.05, 1)]
        log_unit, power = scipy.optimize.minimize(
            loss, [0, 0.5], method="Nelder-Mead", bounds=bounds
        ).x
        bare = cls(mean * float(np.exp(log_unit)), float(power), _Z)
        logs = np.log(y[is_paid] / bare._sizes(predicted[is_paid]))
        table = _table(logs, weights[is_paid], len(logs))
        excess = np.log(np.exp(table) @ _MASSES)  # of the distribution's mean over the prediction
        return cls(bare.unit, bare.power, table - max(excess - np.log(_MOST_EXCESS), 0))

    def at_means(self, means: np.ndarray, levels: np.ndarray) -> np.ndarray:
        among_paid = 1 - (1 - levels) / self._chances(means)
        logs = np.interp(scipy.special.ndtri(np.maximum(among_paid, 0)), _Z, self.table)
        return (among_paid > 0) * self._sizes(means) * np.exp(logs)

    def widened(self, factor: float) -> "Hurdle":
        median = np.interp(0, _Z, self.table)
        return replace(self, table=median + factor * (self.table - median))

    def std(self, raw: Rows, predicted: np.ndarray) -> np.ndarray:
        p, (first, second) = (
            self._chances(predicted),
            np.exp(np.outer([1, 2], self.table)) @ _MASSES,
        )
        return self._sizes(predicted) * np.sqrt(np.maximum(p * second - np.square(p * first), 0))

    def _chances(self, predicted: np.ndarray) -> np.ndarray:
        return -np.expm1(-(np.maximum(predicted / self.unit, 1e-30) ** self.power))

    def _sizes(self, predicted: np.ndarray) -> np.ndarray:
        return np.maximum(predicted, 1e-30 * self.unit) / self._chances(predicted)


def normal_scores(levels: np.ndarray) -> np.ndarray:
    """Importing SciPy's would add a quarter to a short `hetk predict`."""
    return np.array([NormalDist().inv_cdf(level) for level in levels])


def _table(values: np.ndarray, weights: np.ndarray, rows: int) -> np.ndarray:
    """The k-th of n values is the quantile at k/(n + 1). Past the ends, the tails are normal."""
    order = np.argsort(values)
    values, shares = values[order], weights[order] / weights.sum()
    z = scipy.special.ndtri((rows * (shares.cumsum() - shares / 2) + 0.5) / (rows + 1))
    median, inside = np.interp(0, z, values), np.clip(_Z, min(z[0], -0.1), max(z[-1], 0.1))
    stretch = np.divide(_Z, inside, out=np.ones(len(_Z)), where=inside != 0)
    return median + (np.interp(inside, z, values) - median) * stretch


def _effective_size(errors: np.ndarray, targets: Targets) -> float:
    """How many independent rows would show the errors' middle, and their size, as well."""
    ranks = (each.argsort().argsort()[:, None] / len(each) for each in (errors, np.abs(errors)))
    size = min(map(targets.units.effective_size, ranks))
    if targets.clock is None or not targets.units.are_periods or size <= _FEWEST_PERIODS:
        return size
    # An error of the level lasts from one period into the next. With the correlation ρ between
    # neighbours, n periods count as n·(1 − ρ)/(1 + ρ), as in an autoregression of order 1.
    labels = targets.units.labels
    means = np.bincount(labels, np.sign(errors)) / np.bincount(labels)
    correlation = max(means[1:] @ means[:-1] / (means @ means or 1), 0)
    return max(size * (1 - correlation) / (1 + correlation), _FEWEST_PERIODS)


def _reach(size: float) -> float:
    """The half-width of a normal prediction interval of 90%, from a sample of this size."""
    return scipy.special.stdtrit(max(size - 1, 1), 0.95) * np.sqrt(1 + 1 / size)
