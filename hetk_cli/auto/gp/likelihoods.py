"""How a target depends on the latent function f.

Inference sees only Gaussian *sites*: for each row, a mean and a variance that stand in for its
likelihood (GPML, section 3.6). A row's *cavity* is what the other rows predict for its f.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy

from hetk_cli.auto.link import Link
from hetk_cli.auto.tuning import TUNING
from hetk_cli.encoding.rows import Index
from hetk_cli.targets.metrics import robust_deviation
from hetk_cli.targets.numbers import STUDENT_FREEDOM, Amount
from hetk_cli.targets.scores import log_softmax
from hetk_cli.targets.targets import Targets

_LEAST_PRECISION = 2e-3  # of a site
_LOGIT_PER_PROBIT = 1.7
_BIAS_STEP = 0.3  # of a class's logit, for each unit of its parameter
_LOG_SCALE = 0.5  # of log μ, for each unit of f
_FARTHEST = 1e4  # in robust deviations, so that a float32 can hold the square
_MEAN_OF_ZEROS = 1e-9  # which has a logarithm
_NEWTON_STEPS = 8
_SCALE_STEPS = 30


class Normal(NamedTuple):
    """A normal distribution for each row. All outputs of a row share its variance."""

    means: np.ndarray  # (rows, outputs)
    variances: np.ndarray  # (rows,)


class Loss(NamedTuple):
    """A value, and its derivatives: by the cavities, and by the likelihood's parameters."""

    value: float
    by_mean: np.ndarray
    by_variance: np.ndarray | float = 0.0
    by_theta: np.ndarray | float = 0.0


class Likelihood(ABC):
    """Made from the `Targets`. It has `size` parameters `theta`, whose prior is around zero."""

    size = 0
    has_fixed_sites = True  # or else they follow the cavities, by `update_sites`

    @abstractmethod
    def sites(self, rows: Index, theta: np.ndarray) -> Normal:
        """The sites of these rows, as if each had a weight of 1."""

    @abstractmethod
    def loss(self, rows: Index, weights: np.ndarray, cavity: Normal, theta: np.ndarray) -> Loss:
        """How badly these predictions of f suit the rows' targets, in nats."""

    @abstractmethod
    def link(self, theta: np.ndarray) -> Link:
        """From f to a prediction of the target, or its logarithm; for classes, to logits."""

    def through_sites(self, by_log_variances: np.ndarray) -> np.ndarray:
        """A gradient by `theta`, from one by the logarithms of the sites' variances."""
        return np.zeros(self.size)

    def update_sites(self, rows: Index, cavity: Normal) -> None:
        """Take one step of expectation propagation, which fixed sites do without."""
        return

    def learn_dispersion(self, rows: Index, cavity: Normal) -> None:
        """Update any estimate of the noise's size from these rows' residuals.

        Only the optimiser calls this, since `theta` and the kernel are tuned to the dispersion.
        """
        return


class Gaussian(Likelihood):
    """y = f + noise, on standardised targets. theta[0] is the logarithm of the noise's variance.

    The loss is n/2·log(mean squared error): the normal one, with a common variance at its best.
    """

    size = 1

    def __init__(self, targets: Targets) -> None:
        columns = targets.columns
        self.centre = targets.average(columns)
        span = np.abs(columns - self.centre).max() or 1.0  # so that no square overflows
        variances = targets.average(np.square((columns - self.centre) / span))
        if targets.outputs > 1:
            # Or a rare class would be scaled up, and its logits with it.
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
        mean_square = (weights[:, None] * np.square(errors)).mean() + 1e-12
        value = len(errors) * np.log(mean_square) / 2
        return Loss(value, by_mean=weights[:, None] * errors / mean_square)

    def link(self, theta: np.ndarray) -> Link:
        return Link(self.centre, self.scale)


class LogGaussian(Gaussian):
    """`Gaussian` on log(y − origin), if y has a long upper tail: a warped Gaussian process.

    See Snelson, Rasmussen and Ghahramani, Warped Gaussian Processes, 2004.
    """

    def __init__(self, targets: Targets) -> None:
        self.origin = origin_of_logarithm(targets.values)
        if self.origin is not None:
            targets = replace(targets, values=np.log(targets.values - self.origin))
        super().__init__(targets)

    def link(self, theta: np.ndarray) -> Link:
        highest = float((self.centre + self.scale * self.values.max())[0])
        return Link(self.centre, self.scale, origin=self.origin, ceiling=highest + TUNING.headroom)


class StudentT(Gaussian):
    """y = f + Student's t noise.

    That is a normal whose precision differs by row. A site takes the precision that its residual
    suggests, as in the EM algorithm of Lange, Little and Taylor (JASA, 1989).
    """

    has_fixed_sites = False

    def __init__(self, targets: Targets) -> None:
        columns = targets.columns
        self.centre = np.median(columns, axis=0)
        self.scale = np.array([robust_deviation(columns - self.centre)])
        self.values = np.clip((columns - self.centre) / self.scale, -_FARTHEST, _FARTHEST)
        self._precisions = student_weights(self.values[:, 0])

    def sites(self, rows: Index, theta: np.ndarray) -> Normal:
        means, variances = super().sites(rows, theta)
        return Normal(means, variances / self._precisions[rows])

    def update_sites(self, rows: Index, cavity: Normal) -> None:
        self._precisions[rows] = student_weights((self.values[rows] - cavity.means)[:, 0])

    def loss(self, rows: Index, weights: np.ndarray, cavity: Normal, theta: np.ndarray) -> Loss:
        freedom = STUDENT_FREEDOM
        errors = (cavity.means - self.values[rows])[:, 0]
        squares = np.square(errors)
        variance = robust_deviation(errors) ** 2
        for _ in range(_SCALE_STEPS):  # to the likeliest scale, where its own gradient vanishes
            slopes = weights * (freedom + 1) / (freedom * variance + squares)
            variance *= (slopes @ squares + 1e-9) / weights.sum()
        losses = np.log(variance) + (freedom + 1) * np.log1p(squares / (freedom * variance))
        return Loss(weights @ losses / 2, by_mean=(slopes * errors)[:, None])


class Tweedie(Likelihood):
    """y has the mean μ ∝ exp(f) and the variance φ·μ^power, for the power of its kind of target.

    This is a quasi-likelihood (Wedderburn, 1974): the dispersion φ is the mean squared Pearson
    residual, times exp(theta[0]). A site is Laplace's approximation at the row's own mode.
    """

    size = 1
    has_fixed_sites = False

    def __init__(self, targets: Targets) -> None:
        assert isinstance(targets.kind, Amount)
        self.power = targets.kind.variance_power
        self.mean = positive_mean(targets)
        self.values = targets.values / self.mean
        self.weights = targets.row_weights
        self._known_dispersion = targets.kind.known_dispersion(targets.values)

        rows = len(targets)
        self._pearson_squares = np.empty(rows)
        self._sites = Normal(np.empty((rows, 1)), np.empty(rows))
        prior = Normal(np.zeros((rows, 1)), np.ones(rows))
        self.learn_dispersion(slice(None), prior)
        self.update_sites(slice(None), prior)

    def sites(self, rows: Index, theta: np.ndarray) -> Normal:
        variances = self._sites.variances[rows] * self.dispersion * math.exp(theta[0])
        return Normal(self._sites.means[rows], variances)

    def through_sites(self, by_log_variances: np.ndarray) -> np.ndarray:
        return by_log_variances.sum(keepdims=True)

    def learn_dispersion(self, rows: Index, cavity: Normal) -> None:
        logs = self._log_means(cavity)
        squares = np.square(self.values[rows] - np.exp(logs)) * np.exp(-self.power * logs)
        self._pearson_squares[rows] = self.weights[rows] * squares
        self.dispersion = self._known_dispersion or max(float(self._pearson_squares.mean()), 1e-6)

    def update_sites(self, rows: Index, cavity: Normal) -> None:
        y = self.values[rows]
        prior_mode = self._log_means(cavity)
        trust = self.weights[rows] * cavity.variances * _LOG_SCALE**2 / self.dispersion
        mode = prior_mode
        for _ in range(_NEWTON_STEPS):
            slopes, curvatures = self._derivatives(y, mode)
            step = (trust * slopes + prior_mode - mode) / (trust * curvatures + 1)
            mode = mode + np.clip(step, -1, 1)
        slopes, curvatures = self._derivatives(y, mode)
        self._sites.means[rows] = ((mode + slopes / curvatures) / _LOG_SCALE)[:, None]
        self._sites.variances[rows] = 1 / (curvatures * _LOG_SCALE**2)

    def loss(self, rows: Index, weights: np.ndarray, cavity: Normal, theta: np.ndarray) -> Loss:
        y = self.values[rows]
        logs = self._log_means(cavity)
        weights = weights / self.dispersion
        slopes, _ = self._derivatives(y, logs)
        value = weights @ tweedie_losses(y, logs, self.power)
        return Loss(value, by_mean=-(weights * _LOG_SCALE * slopes)[:, None])

    def link(self, theta: np.ndarray) -> Link:
        return Link(centre=np.log([self.mean]), scale=np.array([_LOG_SCALE]))

    def _log_means(self, cavity: Normal) -> np.ndarray:
        return np.clip(_LOG_SCALE * cavity.means[:, 0], -12, 12)

    def _derivatives(self, y: np.ndarray, logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first, and minus the second, of the log-likelihood by log μ."""
        seen = y * np.exp((1 - self.power) * logs)
        expected = np.exp((2 - self.power) * logs)
        return seen - expected, (self.power - 1) * seen + (2 - self.power) * expected


class OneHotGaussian(Gaussian):
    """Probabilistic least-squares classification (GPML, section 6.5), judged by log loss.

    It is `Gaussian` on the classes' indicators. A softmax follows, with the logarithm of its slope
    in theta[1], and a bias for each output after that.
    """

    def __init__(self, targets: Targets) -> None:
        super().__init__(targets)
        self.labels = targets.values
        self.size = 2 + targets.outputs
        log_totals = np.log(np.bincount(self.labels, targets.row_weights))
        # Near its base rate a class's logit rises as 1/scale² of its probability; far above, less.
        scale = self.scale.mean(keepdims=True)
        if targets.kind.has_positive_class:
            self.base_rates = np.diff(log_totals)
            self.slope = 1 / scale
        else:
            self.base_rates = log_totals - log_totals.max()
            self.slope = np.minimum(1.5 / scale, TUNING.steepest_softmax * scale)

    def loss(self, rows: Index, weights: np.ndarray, cavity: Normal, theta: np.ndarray) -> Loss:
        link = self.link(theta)
        outputs = cavity.means.shape[1]
        logits = link(cavity.means)
        log_chances = log_softmax(logits * [0, 1] if outputs == 1 else logits)
        true = np.arange(len(log_chances)), self.labels[rows]

        by_logit = np.exp(log_chances)
        by_logit[true] -= 1
        by_logit = weights[:, None] * by_logit[:, -outputs:]
        by_mean = link.scale * by_logit
        by_log_slope = np.vdot(by_mean, cavity.means)
        by_theta = np.append([0, by_log_slope], _BIAS_STEP * by_logit.sum(axis=0))
        return Loss(-weights @ log_chances[true], by_mean=by_mean, by_theta=by_theta)

    def link(self, theta: np.ndarray) -> Link:
        centre = self.base_rates + _BIAS_STEP * theta[2:]
        return Link(centre=centre, scale=self.slope * math.exp(theta[1]))


class Probit(Likelihood):
    """p(y | f) = Φ(±(f + offset)), by expectation propagation (GPML, equations 3.58 and 3.59).

    A row that the others already predict well gets a wide site, and costs the fit nothing.
    """

    has_fixed_sites = False

    def __init__(self, targets: Targets) -> None:
        share = np.clip(targets.average(targets.values), 1e-6, 1 - 1e-6)
        self.signs = 2.0 * targets.values - 1
        self.offset = 1.2 * scipy.special.ndtri(share)
        self.base_rate = math.log(share / (1 - share))

        rows = len(targets)
        self._sites = Normal(np.empty((rows, 1)), np.empty(rows))
        self.update_sites(slice(None), Normal(np.zeros((rows, 1)), np.full(rows, 0.5)))

    def sites(self, rows: Index, theta: np.ndarray) -> Normal:
        return Normal(self._sites.means[rows], self._sites.variances[rows])

    def update_sites(self, rows: Index, cavity: Normal) -> None:
        means, variances = cavity
        z, _, ratios = self._tilted(rows, cavity)
        curvatures = ratios * (z + ratios) / (1 + variances)
        precisions = np.maximum(curvatures / (1 - variances * curvatures), _LEAST_PRECISION)
        slopes = self.signs[rows] * ratios / np.sqrt(1 + variances)
        self._sites.variances[rows] = 1 / precisions
        self._sites.means[rows] = means + (slopes * (variances + 1 / precisions))[:, None]

    def loss(self, rows: Index, weights: np.ndarray, cavity: Normal, theta: np.ndarray) -> Loss:
        z, log_chances, ratios = self._tilted(rows, cavity)
        by_mean = -weights * self.signs[rows] * ratios / np.sqrt(1 + cavity.variances)
        by_variance = weights * ratios * z / (2 * (1 + cavity.variances))
        return Loss(-weights @ log_chances, by_mean=by_mean[:, None], by_variance=by_variance)

    def link(self, theta: np.ndarray) -> Link:
        return Link(centre=np.array([self.base_rate]), scale=np.array([_LOGIT_PER_PROBIT]))

    def _tilted(self, rows: Index, cavity: Normal) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """z, log Φ(z) and φ(z)/Φ(z), where Φ(z) is the probability of each row's label."""
        z = self.signs[rows] * (cavity.means[:, 0] + self.offset) / np.sqrt(1 + cavity.variances)
        log_chances = scipy.special.log_ndtr(z)
        return z, log_chances, np.exp(-np.square(z) / 2 - log_chances) / np.sqrt(2 * np.pi)


def origin_of_logarithm(y: np.ndarray) -> float | None:
    """The origin from which log(y − origin) is least skewed, if y has a long upper tail."""
    if _skew(y) < TUNING.skewed:
        return None
    margins = np.multiply(TUNING.margins, (y - y.min()).mean())
    origins = [float(origin) for origin in (0.0, *(y.min() - margins)) if origin < y.min()]
    return min(origins, key=lambda origin: abs(_skew(np.log(y - origin))), default=None)


def positive_mean(targets: Targets) -> float:
    """The mean count or amount, however small. Only where all are 0 does another stand in."""
    return float(targets.average(targets.values)) or _MEAN_OF_ZEROS


def tweedie_losses(y: np.ndarray, logs: np.ndarray, power: float) -> np.ndarray:
    """Minus each row's quasi-likelihood, for the means exp(`logs`)."""
    seen = logs if power == 1 else np.exp((1 - power) * logs) / (1 - power)
    return np.exp((2 - power) * logs) / (2 - power) - y * seen


def student_weights(residuals: np.ndarray) -> np.ndarray:
    """Each row's expected precision under Student's t: (ν + 1) / (ν + (residual / scale)²)."""
    scaled = np.minimum(np.abs(residuals) / robust_deviation(residuals), _FARTHEST)
    return (STUDENT_FREEDOM + 1) / (STUDENT_FREEDOM + np.square(scaled))


def _skew(values: np.ndarray) -> float:
    span = np.ptp(values)
    if not span:
        return 0.0
    shares = (values - values.mean()) / span
    return float(np.mean(shares**3) / np.mean(shares**2) ** 1.5)
