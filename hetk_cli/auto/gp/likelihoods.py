"""How a target depends on the latent function f.

Inference sees only Gaussian *sites*: for each row, a mean and a variance that stand in for its
likelihood (GPML, section 3.6). A row's *cavity* is what the other rows predict for its f.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import scipy

from hetk_cli.auto.tuning import TUNING
from hetk_cli.encoding.rows import Index
from hetk_cli.storable import storable
from hetk_cli.targets.metrics import STUDENT_FREEDOM, TWEEDIE_POWER, robust_deviation
from hetk_cli.targets.scores import log_softmax
from hetk_cli.targets.targets import Targets

_LEAST_PRECISION = 2e-3  # of a site
_LOGIT_PER_PROBIT = 1.7
_BIAS_STEP = 0.3
_LOG_SCALE = 0.5  # of log μ, for each unit of f
_FARTHEST = 1e4  # in robust deviations, so that a float32 can hold the square
_HIGHEST = 700.0  # logarithm of a float
_MEAN_OF_ZEROS = 1e-9  # which has a logarithm
_NEWTON_STEPS, _SCALE_STEPS = 8, 30


class Normal(NamedTuple):
    """For each row: `means` of shape (rows, outputs), which share one of the `variances`."""

    means: np.ndarray
    variances: np.ndarray


class Loss(NamedTuple):
    """A value, and its derivatives: by the cavities, and by the likelihood's parameters."""

    value: float
    by_mean: np.ndarray
    by_variance: np.ndarray | float = 0.0
    by_theta: np.ndarray | float = 0.0


@storable
@dataclass(frozen=True, eq=False)
class Link:
    """From f to scores: centre + scale·f. With an `origin`, that is log(target − origin)."""

    centre: np.ndarray
    scale: np.ndarray
    origin: float | None = None
    ceiling: float = np.inf  # on the logarithm

    def __call__(self, f: np.ndarray) -> np.ndarray:
        f = self.centre + self.scale * f
        return f if self.origin is None else self.origin + np.exp(np.minimum(f, self.ceiling))

    def without_ceiling(self) -> "Link":
        """For a trend, which may well pass all training targets."""
        return replace(self, ceiling=_HIGHEST)

    def slopes(self, f: np.ndarray) -> np.ndarray:
        return self.scale * (np.ones_like(f) if self.origin is None else self(f) - self.origin)


class Likelihood(ABC):
    """Made from the `Targets`. It has `size` parameters `theta`, whose prior is around zero."""

    size = 0
    has_fixed_sites = True  # or else they follow the cavities, by `update_sites`

    @abstractmethod
    def sites(self, rows: Index, theta: np.ndarray) -> Normal:
        """For rows of weight 1."""

    @abstractmethod
    def loss(self, rows: Index, weights: np.ndarray, cavity: Normal, theta: np.ndarray) -> Loss:
        """How badly these predictions of f suit the rows' targets, in nats."""

    @abstractmethod
    def link(self, theta: np.ndarray) -> Link:
        """To a prediction of the target, or its logarithm; for classes, to log-odds or logits."""

    def through_sites(self, by_log_variances: np.ndarray) -> np.ndarray:
        """A gradient by `theta`, from one by the logarithms of the sites' variances."""
        return np.zeros(self.size)

    def update_sites(self, rows: Index, cavity: Normal) -> None:
        """One step of expectation propagation, which fixed sites do without."""
        return

    def learn_dispersion(self, rows: Index, cavity: Normal) -> None:
        """Only the optimiser calls this, as `theta` and the kernel are tuned to the dispersion."""
        return


class Gaussian(Likelihood):
    """y = f + noise, on standardised targets. theta[0] is the logarithm of the noise's variance.

    The loss is n/2·log(mean squared error): the normal one, with a common variance at its best.
    """

    size = 1

    def __init__(self, targets: Targets) -> None:
        self.centre = targets.average(columns := targets.columns)
        span = np.abs(columns - self.centre).max() or 1.0  # so that no square overflows
        shares = (columns - self.centre) / span
        variances = targets.average(np.square(shares))
        if targets.classes > 2:  # or a rare class would be scaled up, and its logits with it
            trust = 1 / (1 + TUNING.scale_prior_rows / np.bincount(targets.values))
            variances = trust * variances + (1 - trust) * variances.mean()
        self.scale = span * np.sqrt(variances)
        self.values = (columns - self.centre) / np.where(self.scale, self.scale, 1)

    def sites(self, rows: Index, theta: np.ndarray) -> Normal:
        values = self.values[rows]
        return Normal(values, np.full(len(values), TUNING.noise * math.exp(theta[0])))

    def through_sites(self, by_log_variances: np.ndarray) -> np.ndarray:
        return by_log_variances.sum() * (np.arange(self.size) == 0)

    def loss(self, rows: Index, weights: np.ndarray, cavity: Normal, theta: np.ndarray) -> Loss:
        errors = cavity.means - self.values[rows]
        mean = (weights[:, None] * np.square(errors)).mean() + 1e-12
        return Loss(len(errors) * np.log(mean) / 2, weights[:, None] * errors / mean)

    def link(self, theta: np.ndarray) -> Link:
        return Link(self.centre, self.scale)


class LogGaussian(Gaussian):
    """`Gaussian` on log(y − origin), if y has a long upper tail: a warped Gaussian process.

    The origin is the one that leaves the least skew. See Snelson, Rasmussen and Ghahramani, 2004.
    """

    def __init__(self, targets: Targets) -> None:
        y, self.origin = targets.values, None
        if _skew(y) >= TUNING.skewed:
            origins = [0.0, *(y.min() - np.multiply(TUNING.margins, (y - y.min()).mean()))]
            below = (float(origin) for origin in origins if origin < y.min())
            self.origin = min(below, key=lambda at: abs(_skew(np.log(y - at))), default=None)
        super().__init__(
            replace(targets, values=y if self.origin is None else np.log(y - self.origin))
        )

    def link(self, theta: np.ndarray) -> Link:
        ceiling = float((self.centre + self.scale * self.values.max())[0]) + TUNING.headroom
        return Link(self.centre, self.scale, self.origin, ceiling)


class Student(Gaussian):
    """y = f + Student's t noise. That is a normal whose precision differs by row, and a site takes
    the precision that its residual suggests, as in Lange, Little and Taylor's EM (JASA, 1989).
    """

    has_fixed_sites = False

    def __init__(self, targets: Targets) -> None:
        self.centre = np.median(y := targets.columns, axis=0)
        self.scale = np.array([robust_deviation(y - self.centre)])
        self.values = np.clip((y - self.centre) / self.scale, -_FARTHEST, _FARTHEST)
        self._precisions = student_weights(self.values[:, 0])

    def sites(self, rows: Index, theta: np.ndarray) -> Normal:
        means, variances = super().sites(rows, theta)
        return Normal(means, variances / self._precisions[rows])

    def update_sites(self, rows: Index, cavity: Normal) -> None:
        self._precisions[rows] = student_weights((self.values[rows] - cavity.means)[:, 0])

    def loss(self, rows: Index, weights: np.ndarray, cavity: Normal, theta: np.ndarray) -> Loss:
        errors, freedom = (cavity.means - self.values[rows])[:, 0], STUDENT_FREEDOM
        squares, variance = np.square(errors), robust_deviation(errors) ** 2
        for _ in range(_SCALE_STEPS):  # to the likeliest scale, where its own gradient vanishes
            slopes = weights * (freedom + 1) / (freedom * variance + squares)
            variance *= (slopes @ squares + 1e-9) / weights.sum()
        own = np.log(variance) + (freedom + 1) * np.log1p(squares / (freedom * variance))
        return Loss(weights @ own / 2, (slopes * errors)[:, None])


class Tweedie(Likelihood):
    """y has the mean μ ∝ exp(f) and the variance φ·μ^power, for a power from 1 to 2.

    This is a quasi-likelihood (Wedderburn, 1974): the dispersion φ is the mean squared Pearson
    residual, times exp(theta[0]). A site is Laplace's approximation at the row's own mode.
    """

    size, has_fixed_sites, power = 1, False, TWEEDIE_POWER

    def __init__(self, targets: Targets) -> None:
        self.mean = positive_mean(targets)
        rows = len(targets)
        self.values, self.weights = targets.values / self.mean, targets.row_weights
        self._pearson, self._sites = np.empty(rows), Normal(np.empty((rows, 1)), np.empty(rows))
        prior = Normal(np.zeros((rows, 1)), np.ones(rows))
        self.learn_dispersion(slice(None), prior)
        self.update_sites(slice(None), prior)

    def sites(self, rows: Index, theta: np.ndarray) -> Normal:
        variances = self._sites.variances[rows] * self.dispersion * math.exp(theta[0])
        return Normal(self._sites.means[rows], variances)

    def through_sites(self, by_log_variances: np.ndarray) -> np.ndarray:
        return by_log_variances.sum(keepdims=True)

    def learn_dispersion(self, rows: Index, cavity: Normal) -> None:
        logs = self._logarithms(cavity)
        squares = np.square(self.values[rows] - np.exp(logs)) * np.exp(-self.power * logs)
        self._pearson[rows] = self.weights[rows] * squares
        self.dispersion = max(float(self._pearson.mean()), 1e-6)

    def update_sites(self, rows: Index, cavity: Normal) -> None:
        y, mode = self.values[rows], (prior := self._logarithms(cavity))
        trust = self.weights[rows] * cavity.variances * _LOG_SCALE**2 / self.dispersion
        for _ in range(_NEWTON_STEPS):
            slopes, curvatures = self._derivatives(y, mode)
            mode = mode + np.clip((trust * slopes + prior - mode) / (trust * curvatures + 1), -1, 1)
        slopes, curvatures = self._derivatives(y, mode)
        self._sites.means[rows] = ((mode + slopes / curvatures) / _LOG_SCALE)[:, None]
        self._sites.variances[rows] = 1 / (curvatures * _LOG_SCALE**2)

    def loss(self, rows: Index, weights: np.ndarray, cavity: Normal, theta: np.ndarray) -> Loss:
        y, logs = self.values[rows], self._logarithms(cavity)
        own, weights = tweedie_losses(y, logs, self.power), weights / self.dispersion
        return Loss(weights @ own, -(weights * _LOG_SCALE * self._derivatives(y, logs)[0])[:, None])

    def link(self, theta: np.ndarray) -> Link:
        return Link(np.log([self.mean]), np.array([_LOG_SCALE]))

    def _logarithms(self, cavity: Normal) -> np.ndarray:
        return np.clip(_LOG_SCALE * cavity.means[:, 0], -12, 12)

    def _derivatives(self, y: np.ndarray, logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first, and minus the second, of the log-likelihood by log μ."""
        seen, expected = y * np.exp((1 - self.power) * logs), np.exp((2 - self.power) * logs)
        return seen - expected, (self.power - 1) * seen + (2 - self.power) * expected


class Poisson(Tweedie):
    power = 1.0


def positive_mean(targets: Targets) -> float:
    """The mean count or amount, however small. Only where all are 0 does another stand in."""
    return float(targets.average(targets.values)) or _MEAN_OF_ZEROS


def tweedie_losses(y: np.ndarray, logs: np.ndarray, power: float) -> np.ndarray:
    """Minus each row's quasi-likelihood, for the means exp(`logs`)."""
    seen = logs if power == 1 else np.exp((1 - power) * logs) / (1 - power)
    return np.exp((2 - power) * logs) / (2 - power) - y * seen


def student_weights(residuals: np.ndarray) -> np.ndarray:
    scaled = np.minimum(np.abs(residuals) / robust_deviation(residuals), _FARTHEST)
    return (STUDENT_FREEDOM + 1) / (STUDENT_FREEDOM + np.square(scaled))


class OneHotGaussian(Gaussian):
    """Probabilistic least-squares classification (GPML, section 6.5), judged by log loss.

    It is `Gaussian` on the classes' indicators. A softmax follows, with the logarithm
    of its slope in theta[1], and a bias for each output after that.
    """

    def __init__(self, targets: Targets) -> None:
        super().__init__(targets)
        self.labels, self.size = targets.values, 2 + targets.outputs
        logs = np.log(np.bincount(self.labels, targets.row_weights))
        self.base_rates = np.diff(logs) if targets.classes == 2 else logs - logs.max()
        # Near its base rate a class's logit rises as 1/scale² of its probability; far above, less.
        scale = self.scale.mean(keepdims=True)
        steepest = TUNING.steepest_softmax * scale
        self.slope = 1 / scale if targets.classes == 2 else np.minimum(1.5 / scale, steepest)

    def loss(self, rows: Index, weights: np.ndarray, cavity: Normal, theta: np.ndarray) -> Loss:
        link, outputs = self.link(theta), cavity.means.shape[1]
        logits = link(cavity.means)
        logs = log_softmax(logits * [0, 1] if outputs == 1 else logits)
        excess, true = np.exp(logs), (np.arange(len(logs)), self.labels[rows])
        excess[true] -= 1
        excess = weights[:, None] * excess[:, -outputs:]
        by_mean = link.scale * excess
        by_theta = np.append([0, np.vdot(by_mean, cavity.means)], _BIAS_STEP * excess.sum(axis=0))
        return Loss(-weights @ logs[true], by_mean, by_theta=by_theta)

    def link(self, theta: np.ndarray) -> Link:
        return Link(self.base_rates + _BIAS_STEP * theta[2:], self.slope * math.exp(theta[1]))


class Probit(Likelihood):
    """p(y | f) = Φ(±(f + offset)), by expectation propagation (GPML, equations 3.58 and 3.59).

    A row that the others already predict well gets a wide site, and costs the fit nothing.
    """

    has_fixed_sites = False

    def __init__(self, targets: Targets) -> None:
        share, rows = np.clip(targets.average(targets.values), 1e-6, 1 - 1e-6), len(targets)
        self.signs, self.offset = 2.0 * targets.values - 1, 1.2 * scipy.special.ndtri(share)
        self.base_rate = math.log(share / (1 - share))
        self._sites = Normal(np.empty((rows, 1)), np.empty(rows))
        self.update_sites(slice(None), Normal(np.zeros((rows, 1)), np.full(rows, 0.5)))

    def sites(self, rows: Index, theta: np.ndarray) -> Normal:
        return Normal(self._sites.means[rows], self._sites.variances[rows])

    def update_sites(self, rows: Index, cavity: Normal) -> None:
        (z, _, ratios), (means, variances) = self._tilted(rows, cavity), cavity
        curvatures = ratios * (z + ratios) / (1 + variances)
        precisions = np.maximum(curvatures / (1 - variances * curvatures), _LEAST_PRECISION)
        slopes = self.signs[rows] * ratios / np.sqrt(1 + variances)
        self._sites.variances[rows] = 1 / precisions
        self._sites.means[rows] = means + (slopes * (variances + 1 / precisions))[:, None]

    def loss(self, rows: Index, weights: np.ndarray, cavity: Normal, theta: np.ndarray) -> Loss:
        z, logs, ratios = self._tilted(rows, cavity)
        by_mean = -weights * self.signs[rows] * ratios / np.sqrt(1 + cavity.variances)
        by_variance = weights * ratios * z / (2 * (1 + cavity.variances))
        return Loss(-weights @ logs, by_mean[:, None], by_variance)

    def link(self, theta: np.ndarray) -> Link:
        return Link(np.array([self.base_rate]), np.array([_LOGIT_PER_PROBIT]))

    def _tilted(self, rows: Index, cavity: Normal) -> tuple[np.ndarray, ...]:
        """z, log Φ(z) and φ(z)/Φ(z), where Φ(z) is the probability of each row's label."""
        z = self.signs[rows] * (cavity.means[:, 0] + self.offset) / np.sqrt(1 + cavity.variances)
        logs = scipy.special.log_ndtr(z)
        return z, logs, np.exp(-np.square(z) / 2 - logs) / np.sqrt(2 * np.pi)


def _skew(values: np.ndarray) -> float:
    if not (span := np.ptp(values)):
        return 0.0
    shares = (values - values.mean()) / span
    return float(np.mean(shares**3) / np.mean(shares**2) ** 1.5)
