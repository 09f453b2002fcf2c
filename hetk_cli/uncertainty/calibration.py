"""Scores become probabilities, through a rising curve that is fitted by log loss.

The curve is piecewise linear, and held near a straight line: with few rows it is Platt's sigmoid,
and with many it bends as isotonic regression would. It keeps the order of rows, and so their AUC.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from hetk_cli.encoding.rows import Rows
from hetk_cli.models.predictors import Predictor, Wrapper
from hetk_cli.sampling import sample_positions
from hetk_cli.targets.scores import probabilities, scores_of
from hetk_cli.targets.targets import Targets

_CERTAIN = 600  # a score beyond this stands for a probability of 0 or 1, and is on no scale
_KNOT_QUANTILES = (0.1, 0.5, 0.9)
_MOST_SCORES = 400_000

# Deviations of normal priors.
_LOG_SLOPE_STD = 2.0
_BEND_STD = 0.4  # of the change in the slope's logarithm at a knot
_FREE_BIAS_STD = 10.0

_PRIOR_ROWS = 1.0  # imagined, and shared evenly by the classes, so that no slope grows without end
_FLOOR_ROWS = 0.1  # likewise, mixed into every prediction
_ODDS_OF_A_SIGNAL = 2.0  # before any row is seen


@dataclass(frozen=True, eq=False)
class Calibration:
    """All classes share the curve through `knots` and `heights`, and each has its own `bias`.

    A share `floor` of the probability is spread evenly: no number of rows can prove certainty.
    """

    knots: np.ndarray
    heights: np.ndarray
    bias: np.ndarray
    floor: float = 0.0

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        """Calibrated scores: log-odds for two classes, and else log-probabilities."""
        curved = np.interp(scores, self.knots, self.heights) + self.bias
        if len(self.bias) == 1 and not self.floor:
            return curved
        chances = probabilities(curved)
        return scores_of((1 - self.floor) * chances + self.floor / chances.shape[-1])


@dataclass(frozen=True, eq=False)
class Calibrated(Wrapper):
    """Another predictor, whose scores pass through a calibration."""

    predictor: Predictor
    calibration: Calibration
    is_calibrated = True

    def scores(self, rows: Rows) -> np.ndarray:
        return self.calibration(self.predictor.scores(rows))


def calibrate(
    held_out: np.ndarray,
    targets: Targets,
    *,
    prior_counts: np.ndarray | None = None,
    base_rates: np.ndarray | None = None,
    bias_std: float = _FREE_BIAS_STD,
) -> tuple[Calibration, np.ndarray]:
    """The calibration of a blend of models, and their shares in it, by the highest posterior.

    `held_out` has the shape (models, rows, outputs). The shares have a Dirichlet prior with the
    `prior_counts`. The biases have a normal one, around the classes' `base_rates`.
    """
    sample = sample_positions(len(targets), at_most=_MOST_SCORES // targets.outputs)
    posterior = _Posterior(
        held_out[:, sample],
        targets[sample],
        prior_counts=np.ones(len(held_out)) if prior_counts is None else prior_counts,
        base_rates=base_rates,
        bias_std=bias_std,
    )
    curve = posterior.mode()
    calibration = Calibration(
        knots=posterior.knots, heights=curve.heights, bias=curve.bias, floor=posterior.floor(curve)
    )
    return calibration, curve.shares


class _Curve(NamedTuple):
    """A calibration curve, and the models' `shares` in the blend that it acts on."""

    rises: np.ndarray  # from each knot to the next
    heights: np.ndarray  # at each knot
    bias: np.ndarray
    shares: np.ndarray


class _Posterior:
    """The posterior of a `_Curve`, in which the rows count as their effective number.

    A point holds the logarithm of the first slope, its change at each inner knot, the biases, and
    a logit for each model's share.
    """

    def __init__(
        self,
        held_out: np.ndarray,
        targets: Targets,
        *,
        prior_counts: np.ndarray,
        base_rates: np.ndarray | None,
        bias_std: float,
    ) -> None:
        self._held_out = held_out
        self._targets = targets
        self._prior_counts = prior_counts
        self._size = targets.units.effective_size(targets.columns)
        self._weights = targets.row_weights * (self._size / targets.row_weights.sum())

        blended = np.average(held_out, axis=0, weights=prior_counts)
        self.knots, self._spread = _knots(blended, is_true=targets.columns > 0)
        self._widths = np.diff(self.knots)
        self._pieces = len(self._widths)

        classes = targets.kind.class_count
        doubt = _PRIOR_ROWS / (self._size + _PRIOR_ROWS)
        self._wanted = (1 - doubt) * np.eye(classes)[targets.values] + doubt / classes
        if base_rates is None:
            base_rates = scores_of(self._weights @ self._wanted / self._size)
        self._base_rates = base_rates

        if targets.kind.has_positive_class:  # the one bias places the curve, and so must be free
            bias_std = _FREE_BIAS_STD
        deviations = [_LOG_SLOPE_STD, _BEND_STD, bias_std, np.inf]
        counts = [1, self._pieces - 1, targets.outputs, len(held_out)]
        self._precisions = np.repeat(deviations, counts) ** -2.0

    def mode(self) -> _Curve:
        """The curve of the highest posterior."""
        start = np.zeros(len(self._precisions))
        bounds = [(-30, 30)] * len(start)
        found = scipy.optimize.minimize(
            self._loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-9
        )
        return self._curve_at(found.x)

    def floor(self, curve: _Curve) -> float:
        """The probability of the rival hypothesis, that every class is as likely as any other."""
        calibration = Calibration(self.knots, curve.heights, curve.bias)
        chances = probabilities(calibration(np.tensordot(curve.shares, self._held_out, 1)))
        of_truth = chances[np.arange(len(chances)), self._targets.values]
        gain = self._weights @ np.log(self._targets.kind.class_count * of_truth + 1e-300)
        cost = _cost_of_curve(self._size, are_independent=self._targets.units.are_rows)
        rival = scipy.special.expit(cost - gain)
        return float(np.clip(rival, _FLOOR_ROWS / (self._size + 1), 0.999))  # 1 would lose ranks

    def _curve_at(self, point: np.ndarray) -> _Curve:
        bends, bias, logits = np.split(point, [self._pieces, -len(self._prior_counts)])
        rises = self._widths / self._spread * np.exp(bends.cumsum())
        heights = np.append(0, rises.cumsum()) - rises[: self._pieces // 2].sum()
        shares = self._prior_counts * np.exp(logits)
        return _Curve(rises, heights, bias=self._base_rates + bias, shares=shares / shares.sum())

    def _loss(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        """Minus the log posterior for each row, and its gradient."""
        rises, heights, bias, shares = self._curve_at(point)
        blended = np.tensordot(shares, self._held_out, 1)
        place = np.interp(blended, self.knots, np.arange(self._pieces + 1))
        piece = np.minimum(place.astype(np.intp), self._pieces - 1)
        part = place - piece
        chances = probabilities(heights[piece] + rises[piece] * part + bias)

        by_score = (self._weights[:, None] * (chances - self._wanted))[:, -len(bias) :]
        by_bend = self._by_bend(by_score, rises, piece=piece, part=part)
        by_blended = by_score * (rises / self._widths)[piece]
        by_log_share = shares * np.tensordot(self._held_out, by_blended, 2)
        by_log_share -= self._prior_counts
        by_logit = by_log_share - shares * by_log_share.sum()
        gradient = np.hstack([by_bend, by_score.sum(axis=0), by_logit])

        value = self._precisions @ point**2 / 2 - self._prior_counts @ np.log(shares)
        value -= self._weights @ (self._wanted * np.log(np.maximum(chances, 1e-300))).sum(axis=1)
        return value / self._size, (gradient + self._precisions * point) / self._size

    def _by_bend(
        self, by_score: np.ndarray, rises: np.ndarray, *, piece: np.ndarray, part: np.ndarray
    ) -> np.ndarray:
        """The gradient by the bends. Each score lies `part` of the way along its `piece`.

        A rise lifts every score beyond it, measured from the middle knot. A bend scales every rise
        from its own knot on.
        """
        in_piece = np.bincount(piece.ravel(), by_score.ravel(), self._pieces)
        by_rise = np.bincount(piece.ravel(), (by_score * part).ravel(), self._pieces)
        is_upper_half = np.arange(self._pieces) >= self._pieces // 2
        by_rise += by_score.sum() * is_upper_half - in_piece.cumsum()
        return (by_rise * rises)[::-1].cumsum()[::-1]


def _cost_of_curve(size: float, *, are_independent: bool) -> float:
    """The nats that a slope and a base rate must gain on `size` rows to weigh as much as even odds.

    For independent rows it is half their penalty in the corrected AIC (Hurvich and Tsai, 1989),
    which aims at prediction, less the prior's favour. The size of groups or periods is itself an
    estimate, and they get the sterner BIC (Schwarz, 1978), which would erase a weak signal in rows.
    """
    if not are_independent:
        return float(np.log1p(size))
    parameters = 2
    correction = parameters * (parameters + 1) / max(size - parameters - 1, 1)
    return float(parameters + correction - np.log(_ODDS_OF_A_SIGNAL))


def _knots(scores: np.ndarray, *, is_true: np.ndarray) -> tuple[np.ndarray, float]:
    """Knots where either right or wrong classes lie, however rare; and the scores' deviation."""
    is_scaled = np.abs(scores) < _CERTAIN
    known = scores[is_scaled] if is_scaled.any() else np.zeros(1)
    sides = [scores[is_scaled & side] for side in (is_true, ~is_true)]
    inner = [np.quantile(side, _KNOT_QUANTILES) for side in sides if len(side)]
    reach = np.ptp(known) or 1.0  # the curve is flat beyond its ends
    ends = [known.min() - reach, known.max() + reach]
    return np.unique(np.concatenate([*inner, ends])), known.std() or 1.0
